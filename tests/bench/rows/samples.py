"""How good the samples are, and what they cost."""

import collections
import re
import subprocess

from measure import Failure, Series, cyglaunch
from table import row
from workloads import ARGUMENTS, SOURCES, program

PERF = ["perf", "record", "-q", "-N", "-B", "-e", "cpu-clock", "-F", "997", "-o", "perf.data"]

# About 2,000 samples each. With fewer, two runs of perf disagree too much to compare with.
LONG = {"lua": [ARGUMENTS["lua"][0], 600], "sqlite": [700000]}


def shares(weights):
    total = sum(weights.values())
    return {key: weight / total for key, weight in weights.items()}


def overlap(a, b):
    return sum(min(share, b.get(key, 0)) for key, share in a.items())


def perf_shares(folder, kernel_apart=False):
    """By module and address, since the two tools choose different aliases.

    perf names the kernel's own functions, where we charge the code that entered the kernel. That
    code is the first frame of perf's stack that is not in the kernel.
    """
    script = subprocess.run(["perf", "script", "-i", "perf.data", "-F", "ip,sym,symoff,dso"],
                            cwd=folder, capture_output=True, text=True)
    weights = collections.Counter()
    for stack in script.stdout.split("\n\n"):
        frames = re.findall(r"^\s*([0-9a-f]+) .*?(?:\+0x([0-9a-f]+))? \((.*)\)$", stack, re.M)
        for address, offset, module in frames:
            if kernel_apart or not address.startswith("ffff"):
                weights[module.rsplit("/")[-1], int(address, 16) - int(offset or "0", 16)] += 1
                break
    if not weights:
        raise Failure(f"perf has no samples: {script.stderr}")
    return shares(weights)


def our_shares(profile):
    weights = collections.Counter()
    for function in profile["functions"]:
        key = (function["module"] or "").rsplit("/")[-1], int(function["address"] or "0", 16)
        weights[key] += function["self_ns"] or 0
    return shares(weights)


@row
def shares_of_time(bench, table):
    """the overlap of self-time shares with perf's, which sees the untraced program"""
    for name in bench.chosen("lua", "sqlite"):
        command = [program(name), *LONG[name]]
        perf = PERF + ["-g"] + command
        figures = collections.defaultdict(list)
        for _ in range(min(bench.runs, 3)):
            results = bench.compare(name, {"perf": perf, "-S": cyglaunch("-S", *command),
                                           "perf again": perf, "default": cyglaunch(*command)}, runs=1)
            truth = perf_shares(results["perf"].folder)
            sampled = our_shares(results["-S"].profile())
            figures["-S"].append(overlap(truth, sampled))
            figures["default"].append(overlap(truth, our_shares(results["default"].profile())))
            figures["perf again"].append(overlap(truth, perf_shares(results["perf again"].folder)))
            figures["-S, perf's kernel functions kept apart"].append(
                overlap(perf_shares(results["perf"].folder, kernel_apart=True), sampled))
        for mode, values in figures.items():
            table.add(f"{name}: overlap with perf, {mode}", Series(values),
                      at_least={"-S": 0.85, "default": 0.8}.get(mode))


@row
def stacks(bench, table):
    """the share of stacks that reach their thread's root"""
    commands = {
        "lua": lambda: [program("lua"), *LONG["lua"]],
        "sqlite": lambda: [program("sqlite"), *LONG["sqlite"]],
        "python3": lambda: ["python3", "-c", "import ast, inspect, json, typing\n"
                            "for _ in range(20): json.dumps(ast.dump(ast.parse("
                            "inspect.getsource(typing))))"],
        "clang": lambda: ["clang++", "-O2", "-c", SOURCES / "shapes.cc"],
    }
    for name in bench.chosen(*commands):
        profile = bench.compare(name, {"-S": cyglaunch("-S", *commands[name]())}, runs=1)["-S"].profile()
        whole = 100 - 100 * profile["truncated_samples"] / profile["samples"]
        table.add(f"{name}: whole stacks, of {profile['samples']}", whole, "{}%", at_least=99.5)


@row
def split(bench, table):
    """the largest error in a known split of 60, 30 and 10 per cent"""
    mixed = "periodic", "kernel", "short-calls", "faults", "unmapping"
    for scene in "plain", "libc", "plt", "vdso", "signal", "deep", "threads", *mixed:
        command = cyglaunch("-S", program("split"), scene, 2000 if scene in mixed else 500)
        profile = bench.compare(scene, {"-S": command}, runs=1)["-S"].profile()
        known = {"sixty": 0.6, "thirty": 0.3, "ten": 0.1}
        found = shares({f["symbol"]: f["total_ns"] for f in profile["functions"] if f["symbol"] in known})
        error = max(abs(found.get(name, 0) - share) for name, share in known.items())
        table.add(f"60/30/10, {scene}: error", 100 * error, "{} points", at_most=3)


@row
def sampling(bench, table):
    """how much -S slows a CPU-bound loop, by the loop's own clock, alone and beside idle threads"""
    commands = {}
    for idle in 0, 1000:
        command = [program("steady"), idle]
        commands |= {("native", idle): command, ("-S", idle): cyglaunch("-S", *command)}
    commands["perf", 0] = PERF + ["--call-graph", "dwarf"] + commands["native", 0]
    commands = {f"{tool}, {idle} idle": command for (tool, idle), command in commands.items()}
    times = {name: Series([]) for name in commands}
    bench.compare("steady", commands,
                  after=lambda name, folder: times[name].values.append(int((folder / "ns").read_text())))

    def slowdown(tool, idle):
        return (times[f"{tool}, {idle} idle"] / times[f"native, {idle} idle"] - 1) * 100

    table.add("-S: slowdown", slowdown("-S", 0), "{}%", at_most=2)
    table.add("perf with DWARF stacks: slowdown", slowdown("perf", 0), "{}%")
    table.add("-S: added by 1,000 idle threads", slowdown("-S", 1000) - slowdown("-S", 0),
              "{} points", at_most=1)
