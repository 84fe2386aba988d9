"""Usage: terminal.py COMMAND...

Types COMMAND, which must end by running hazards/prompt, into an interactive shell on a new terminal.
Then suspends it, resumes it and interrupts it, as a person would.
"""
import os
import pty
import select
import shlex
import sys

shell, terminal = pty.fork()
if shell == 0:
    os.execvpe("bash", ["bash", "--norc", "--noediting", "-i"], dict(os.environ, PS1="shell> "))
unread = b""


def converse(keys, *replies):
    global unread
    os.write(terminal, keys.encode())
    for reply in replies:
        while reply.encode() not in unread:
            if not select.select([terminal], [], [], 10)[0]:
                sys.exit(f"after {keys!r}, no {reply!r} in {unread!r}")
            unread += os.read(terminal, 4096)
        unread = unread.split(reply.encode(), 1)[1]


converse("", "shell> ")
converse(shlex.join(sys.argv[1:]) + "\n", "ready")
converse("one\n", "line 1, 0 interrupts")
for line in (2, 3):
    converse("\x1a", "Stopped", "shell> ")
    converse("echo $((6 * 7))\n", "42", "shell> ")
    converse("fg\n", "continued")
    converse("more\n", f"line {line}, 0 interrupts")
converse("\x03", "interrupted")
converse("four\n", "line 4, 1 interrupts")
converse("\x03", "shell> ")
converse("echo status $?\n", "status 130")
