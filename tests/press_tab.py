"""Usage: press_tab.py bash|zsh COMPLETIONS_FOLDER LINE

Types LINE and a Tab into an interactive shell on a terminal, and prints what the line became.
"""

import os
import pty
import re
import sys

shell, folder, line = sys.argv[1:]
flags, setup = {
    "bash": (["--norc"], f". /usr/share/bash-completion/bash_completion; . '{folder}/cyglaunch.bash'"),
    "zsh": (["-f"], f"fpath+=('{folder}'); autoload compinit; compinit -D -u; bindkey -e"),
}[shell]

pid, terminal = pty.fork()
if not pid:
    os.execvpe(shell, [shell, *flags], {**os.environ, "TERM": "dumb", "HISTFILE": ""})


def read_until(pattern):
    text = ""
    while not (match := re.search(pattern, text)):
        text += os.read(terminal, 4096).decode(errors="replace")
    return match


os.write(terminal, f"{setup}; PS1=ready$((1 + 1))\n".encode())
read_until("ready2")
# Ctrl-A goes to the start of the line, to make it the arguments of a command that shows it.
os.write(terminal, f"{line}\t\x01echo is$((1 + 1)) \n".encode())
print(read_until(r"is2 (.*?)\r?\n")[1])
os.close(terminal)
os.waitpid(pid, 0)
