"""How soon the terminal browser answers, as seen through tmux."""

import collections
import re
import shlex
import subprocess
import time

from measure import CYGREPORT, LIMIT_SECONDS, Failure, Series
from table import describe, row
from workloads import record_clang

# Each is a name, its keys, and what is on the screen once it is done and not before.
ACTIONS = [
    ("next page", ["NPage"], r" \d\d/[\d,]+\n$"),
    ("sort by total", ["s"], "Functions by total"),
    ("sort by calls", ["s"], "Functions by calls"),
    ("callers and callees", ["Enter"], "Callers above"),
    ("back", ["BSpace"], "Functions by calls"),
    ("sort by name", ["s"], "Functions by name"),
    ("search with no match", ["/", "no*such*name", "Enter"], "Nothing matches"),
    ("sort by self", ["s"], "Functions by self"),
    ("search", ["/", "llvm::", "Enter"], r"llvm::.*\n.*\n$"),
    ("source", ["a"], "Source of"),
    ("tree", ["3"], "Call tree by time"),
    ("open the whole tree", ["*"], r"/\d+,\d+\n$"),
    ("search the tree", ["/", "no*such*name", "Enter"], "Nothing matches"),
    ("bottom-up tree", ["4"], "Bottom-up tree by time"),
    ("zoom", ["z"], "zoomed to"),
    ("zoom out", ["Z"], "Bottom-up tree by time\n"),
    ("trace", ["6"], "Trace of thread"),
    ("last calls", ["e"], "Last 1,000 calls"),
    ("tree by samples", ["3", "w"], "Call tree by samples"),
    ("tree by calls: progress", ["w"], "working|Call tree by calls"),
    ("the run, meanwhile", ["8"], "The run\n"),
]

# It replays every call, so it takes as long as the text report.
REPLAY = "tree by calls: the rest"


def use_browser(socket, recording):
    """Yields each step with its milliseconds, which include those of asking tmux."""
    def tmux(*words):
        return subprocess.check_output(["tmux", "-u", "-S", socket, "-f", "/dev/null", *words], text=True)

    def time_of(command, pattern):
        start = time.perf_counter()
        tmux(*command)
        while not re.search(pattern, screen := tmux("capture-pane", "-p")):
            time.sleep(0.001)
            if time.perf_counter() - start > 20:
                raise Failure(f"no '{pattern}' on the screen:\n{screen}")
        return (time.perf_counter() - start) * 1000

    browse = shlex.join(["timeout", "--foreground", "-k", "5", str(LIMIT_SECONDS), str(CYGREPORT),
                         "--tui", str(recording)])
    try:
        yield "first view", time_of(["new-session", "-d", "-x", "160", "-y", "50", browse], r" 1/[\d,]+\n$")
        for name, keys, pattern in ACTIONS:
            yield name, time_of(["send-keys", *keys], pattern)
        yield REPLAY, time_of(["send-keys", "3"], "Call tree by calls")
    finally:
        tmux("kill-server")


@row
def terminal(bench, table):
    """cygreport --tui on a profile of clang, with its libraries probed"""
    made = record_clang(bench)
    flat = bench.compare("as text", {"flat": [CYGREPORT, "--format", "flat", made.recording]})["flat"]
    times = collections.defaultdict(lambda: Series([]))
    for run in range(bench.runs):
        for name, ms in use_browser(bench.scratch / f"tmux{run}", made.recording):
            times[name].values.append(ms)
    for name, series in times.items():
        print(f"  {name:26} {describe(series, '{} ms')}")
    first, replay = times.pop("first view"), times.pop(REPLAY)
    slowest = max(times, key=lambda name: float(times[name]))
    table.add(f"terminal browser, {made.profile()['calls']:,} calls: first view", first, "{} ms", at_most=1000)
    table.add("terminal browser: first view against the flat profile", first / (flat.wall * 1000), "{}x")
    table.add(f"terminal browser: slowest action ({slowest})", times[slowest], "{} ms", at_most=100)
    table.add("terminal browser: the tree by calls, built in the background", replay, "{} ms")
