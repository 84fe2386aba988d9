"""How long an attach and a detach keep a server from answering, as its client sees it."""

import contextlib
import socket
import subprocess
import tempfile
import time

from measure import CYGLAUNCH, Failure, Series
from table import row

ECHO = ("require('net').createServer(s => s.on('data', () => s.write('+PONG\\r\\n')))"
        ".listen(%d, '127.0.0.1')")
SERVERS = {
    "redis-server": (10, lambda port: ["redis-server", "--bind", "127.0.0.1", "--port", str(port),
                                       "--save", ""]),
    "node": (100, lambda port: ["node", "-e", ECHO % port]),
}
RECORDED_SECONDS = 0.5


@contextlib.contextmanager
def serving(command, folder, seconds=120):
    """Yields the server's pid and a connection to it."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    server = subprocess.Popen(["timeout", "-k", "5", str(seconds), "sh", "-c",
                               'echo $$; exec "$@" >/dev/null', "sh", *command(port)], cwd=folder, stdout=subprocess.PIPE)
    try:
        pid = int(server.stdout.readline())
        for _ in range(500):
            with contextlib.suppress(ConnectionRefusedError):
                connection = socket.create_connection(("127.0.0.1", port), timeout=30)
                break
            time.sleep(0.01)
        else:
            raise Failure(f"{command(port)[0]} did not start")
        with connection:
            yield pid, connection
    finally:
        server.terminate()
        server.wait()


def has_arena(pid):
    with open(f"/proc/{pid}/maps") as maps:
        return "memfd:cyglaunch" in maps.read()


def longest_waits(pid, connection, folder):
    """The longest round trips, in ms, before and after the middle of one recording."""
    launcher = subprocess.Popen(["timeout", "-k", "5", "60", CYGLAUNCH, "-q", "-p", str(pid),
                                 "-d", str(RECORDED_SECONDS)], cwd=folder)
    longest, middle = [0, 0], None
    while launcher.poll() is None:
        for _ in range(20):
            start = time.perf_counter()
            connection.sendall(b"PING\r\n")
            connection.recv(64)
            half = middle is not None and start > middle
            longest[half] = max(longest[half], 1000 * (time.perf_counter() - start))
        if middle is None and has_arena(pid):
            middle = time.perf_counter() + RECORDED_SECONDS * 0.8
    if launcher.returncode or middle is None:
        raise Failure("the attach failed")
    return longest


@row
def attach(bench, table):
    """the pause of an attach and of a detach, seen from a client"""
    for name in bench.chosen(*SERVERS):
        limit, command = SERVERS[name]
        with tempfile.TemporaryDirectory(dir=bench.scratch) as folder:
            with serving(command, folder) as (pid, connection):
                waits = [longest_waits(pid, connection, folder) for _ in range(bench.runs)]
        for half, what in enumerate(("attach", "detach")):
            table.add(f"pause at {what}: {name}", Series(wait[half] for wait in waits), "{} ms",
                      at_most=limit)
