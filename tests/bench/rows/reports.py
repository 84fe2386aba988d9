"""How fast the views of a large recording are, and whether the time gate can be trusted."""

import subprocess

from measure import CYGREPORT, Failure, cyglaunch, run
from table import row
from workloads import program, record_clang

PIECE_BYTES = 500_000
TRIAL_PIECES = 40


@row
def views(bench, table):
    """each view of clang's recording, against the flat report or the tree"""
    made = record_clang(bench)
    hottest = max((each for each in made.profile()["functions"] if each["symbol"]),
                  key=lambda each: each["self_ns"])["name"]
    # Debian's clang is stripped, so --symbols and lcov get a small program with sources beside it.
    small = program("fib")
    beside = bench.compare("fib", {"recording": cyglaunch(small, 1)}, runs=1)["recording"].recording
    flat, tree = ["--format", "flat"], ["--format", "tree", "--no-inline"]
    peers = {"flat": flat, "tree": tree}
    others = {
        "--inline": ("flat", [*flat, "--inline"]),
        "--full-names": ("flat", [*flat, "--full-names"]),
        "--focus NAME": ("flat", [*flat, "--focus", hottest]),
        "--symbols": ("flat", [*flat, "--symbols", small, beside]),
        "unused": ("flat", ["--format", "unused"]),
        "lcov": ("flat", ["--format", "lcov", beside]),
        "gate": ("flat", ["--diff", made.recording, "--fail-above", 1, "--fail-on", "calls,time"]),
        "tree --inline": ("tree", ["--format", "tree"]),
        "--reverse --focus": ("tree", ["--reverse", "--focus", hottest]),
    }
    options = peers | {name: words for name, (_, words) in others.items()}
    results = bench.compare("reporting", {name: [CYGREPORT, *words, made.recording]
                                          for name, words in options.items()})
    for name, (peer, _) in others.items():
        table.add(f"clang, {name}: against {peer}", results[name].wall / results[peer].wall, "{}x",
                  at_most=2)


def gate_fails(base, new):
    status = subprocess.run([CYGREPORT, "--diff", base, "--fail-above", "10", "--fail-on", "time", new],
                            capture_output=True, text=True)
    if status.returncode > 1:
        raise Failure(status.stderr)
    return status.returncode


@row
def gate(bench, table):
    """--fail-on time, on a second of gzip that is unchanged, and that has 1.5 times the work"""
    piece = bench.scratch / "piece"
    piece.write_bytes(CYGREPORT.read_bytes()[:PIECE_BYTES])
    rounds = round(TRIAL_PIECES / run(["gzip", "-c", *[piece] * TRIAL_PIECES], bench.scratch)[1])

    def record(name, work):
        folder = bench.scratch / f"gate-{name}"
        run(cyglaunch("-q", "--no-cyglog", "-o", folder, "gzip", "-c", *[piece] * round(work)),
            bench.scratch)
        return folder

    tries = 4 * bench.runs
    # Each run of the old build is the base of the next try.
    base, passed, caught = record("first", rounds), 0, 0
    for number in range(tries):
        same, slower = record(f"same-{number}", rounds), record(f"slower-{number}", 1.5 * rounds)
        passed += not gate_fails(base, same)
        caught += gate_fails(base, slower)
        base = same
    table.add(f"gate: unchanged builds passed, of {tries}", passed, at_least=tries)
    table.add(f"gate: 1.5x slowdowns failed, of {tries}", caught, at_least=tries)
