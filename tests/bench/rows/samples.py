"""How good the samples are, and what they cost."""

import collections
import re
import subprocess

from measure import Failure, Series, cyglaunch
from table import row
from workloads import ARGUMENTS, SOURCES, program

PERF = ["perf", "record", "-q", "-N", "-B", "-e", "cpu-clock:u", "-F", "997", "-o", "perf.data"]

# Long enough that two runs of perf agree with each other.
LONG = {"lua": [ARGUMENTS["lua"][0], 200], "sqlite": [300000]}


def shares(weights):
    total = sum(weights.values())
    return {key: weight / total for key, weight in weights.items()}


def overlap(a, b):
    return sum(min(share, b.get(key, 0)) for key, share in a.items())


def own_function(module, symbol, executable):
    """The two tools choose different aliases in libraries, so each library counts as one function."""
    module = module.rsplit("/", 1)[-1]
    if module != executable.name:
        return module
    return "plt" if re.search(r"^\.plt|@plt|^0x|^$", symbol) else symbol.removesuffix(".cold")


def perf_shares(folder, executable):
    report = subprocess.run(["perf", "report", "-i", "perf.data", "--stdio", "-q", "-t", "\t",
                             "-F", "sample,dso,sym"], cwd=folder, capture_output=True, text=True)
    weights = collections.Counter()
    for line in filter(str.strip, report.stdout.splitlines()):
        count, module, symbol = map(str.strip, line.split("\t"))
        weights[own_function(module, symbol[4:], executable)] += int(count)
    if not weights:
        raise Failure(f"perf has no samples: {report.stderr}")
    return shares(weights)


def our_shares(profile, executable):
    weights = collections.Counter()
    for function in profile["functions"]:
        key = own_function(function["module"] or "", function["symbol"] or "", executable)
        weights[key] += function["self_ns"] or 0
    return shares(weights)


@row
def shares_of_time(bench, table):
    """the overlap of self-time shares with perf's, which sees the untraced program"""
    for name in bench.chosen("lua", "sqlite"):
        command = [program(name), *LONG[name]]
        figures = collections.defaultdict(list)
        for _ in range(min(bench.runs, 3)):
            results = bench.compare(name, {"perf": PERF + command, "perf again": PERF + command,
                                           "-S": cyglaunch("-S", *command),
                                           "default": cyglaunch(*command)}, runs=1)
            truth = perf_shares(results.pop("perf").folder, command[0])
            for mode, result in results.items():
                found = (perf_shares(result.folder, command[0]) if mode == "perf again"
                         else our_shares(result.profile(), command[0]))
                figures[mode].append(overlap(truth, found))
        for mode, target in ("-S", 0.85), ("default", 0.8), ("perf again", None):
            table.add(f"{name}: overlap with perf, {mode}", Series(figures[mode]), at_least=target)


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
    for scene in "plain", "libc", "plt", "vdso", "signal", "deep", "threads", "periodic", "kernel":
        command = cyglaunch("-S", program("split"), scene, 2000 if scene in ("periodic", "kernel") else 500)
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
