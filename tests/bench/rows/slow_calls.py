"""What it costs to wait for a slow call, and to find a moment in a long recording."""

import os
import pathlib
import struct
import subprocess
import tempfile
import time

from measure import CYGLAUNCH, CYGREPORT, Failure, cyglaunch
from rows.attach import SERVERS, serving
from table import row
from workloads import program, workload

SOAK_SECONDS = int(os.environ.get("SOAK_SECONDS", "40"))
CHUNK_HEADER = struct.Struct("<HHII28x")
EVENT_KINDS = (2, 4)


@row
def slow(bench, table):
    """--slow on a function that is called very often, beside the default mode and uftrace -t"""
    command = [program("handler"), 400000]
    results = bench.compare("handler", {
        "native": command,
        "default": cyglaunch(*command),
        "--slow": cyglaunch("--slow", "handle=5ms", *command),
        "uftrace -t": ["uftrace", "record", "-P.", "--no-libcall", "-t", "5ms", *command],
    })
    timed = [each for each in results["--slow"].profile()["functions"] if each["p50_ns"]]
    if not timed:
        raise Failure("--slow timed no call")
    native, default, ours, theirs = (result.wall for result in results.values())
    print(f"  {timed[0]['calls'] / float(native):,.0f} timed calls a second of the native run")
    table.add("--slow, against the default mode", ours / default, "{}x", at_most=1.33)
    table.add("--slow, adds less than uftrace -t by", (theirs - native) / (ours - native), "{}x",
              at_least=30)


@row
def window(bench, table):
    """a window of 10 ms from a billion calls, beside reading them all"""
    *lua, rounds = workload("lua")
    calls = bench.compare("lua", {"cyglaunch": cyglaunch(*lua, rounds)}, runs=1)["cyglaunch"].profile()["calls"]
    made = bench.compare("lua", {"cyglaunch": cyglaunch(*lua, rounds * 10**9 // calls + rounds)},
                         runs=1)["cyglaunch"]
    profile = made.profile()
    start = profile["wall_ns"] * 3 // 4
    report = [CYGREPORT, "--format", "folded", "--weight", "calls", made.recording]
    results = bench.compare(f"{profile['calls']:,} calls", {
        "all": report,
        "10 ms": [*report, "--from", f"{start}ns", "--to", f"{start + 10**7}ns"],
    }, runs=min(bench.runs, 3))
    table.add("10 ms of a billion calls, faster than all by",
              results["all"].wall / results["10 ms"].wall, "{}x", at_least=100)


def bytes_beside_events(recording):
    data, offset, total = recording.read_bytes(), 12, 0
    while offset + CHUNK_HEADER.size <= len(data):
        kind, _, _, size = CHUNK_HEADER.unpack_from(data, offset)
        offset += CHUNK_HEADER.size + size
        total += 0 if kind in EVENT_KINDS else CHUNK_HEADER.size + size
    return total


def status_field(pid, name):
    lines = pathlib.Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(name + ":"))


def watch_growth(pid, option, folder):
    """Attaches, and returns the launcher's own memory and its file's size beside the kept calls,
    after a quarter of the time and at its end."""
    launcher = subprocess.Popen(["timeout", "-k", "5", str(SOAK_SECONDS + 60), CYGLAUNCH, "-q", option,
                                 "-p", str(pid), "-d", str(SOAK_SECONDS + 1)], cwd=folder)
    looks = []
    for share in 1 / 4, 3 / 4:
        time.sleep(SOAK_SECONDS * share)
        if launcher.poll() is not None:
            raise Failure("the attach ended early")
        looks.append((status_field(status_field(pid, "TracerPid"), "RssAnon") * 1024,
                      bytes_beside_events(next(pathlib.Path(folder).glob("cygdata.*")))))
    if launcher.wait():
        raise Failure("the attach failed")
    return looks


@row
def soak(bench, table):
    """memory and file size over a long attach to a busy redis-server; `make soak` takes ten minutes"""
    for option in "--slow=call=5ms", "--keep-last=2s":
        with tempfile.TemporaryDirectory(dir=bench.scratch) as folder, \
                serving(SERVERS["redis-server"][1], folder, SOAK_SECONDS + 120) as (pid, connection):
            load = subprocess.Popen(
                ["timeout", "-k", "5", str(SOAK_SECONDS + 60), "redis-benchmark", "-h", "127.0.0.1",
                 "-p", str(connection.getpeername()[1]), "-t", "get,set", "-r", "10000", "-c", "8",
                 "-n", "20000", "-l", "-q"], stdout=subprocess.DEVNULL)
            try:
                (early, early_size), (late, late_size) = watch_growth(pid, option, folder)
            finally:
                load.terminate()
                load.wait()
        name = option.split("=")[0]
        print(f"  {name}: {early / 1e6:.1f} MB after {SOAK_SECONDS / 4:.0f} s,"
              f" {late / 1e6:.1f} MB after {SOAK_SECONDS} s")
        table.add(f"{name}: the launcher's memory at the end, against a quarter of the way",
                  late / early, "{}x", at_most=1.2)
        table.add(f"{name}: the file's growth beside the kept calls",
                  (late_size - early_size) / (SOAK_SECONDS * 3 / 4) / 1000, "{} kB/s", at_most=10)
