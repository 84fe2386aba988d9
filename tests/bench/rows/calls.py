"""What a call costs, beside uftrace and the other peers."""

import os
import shutil

from measure import CYGREPORT, Failure, cyglaunch
from table import describe, row
from workloads import program, workload

MAIN_WORKLOADS = ("fib", "lua", "sqlite")
UFTRACE = ["uftrace", "record", "-P.", "--no-libcall"]
UFTRACE_BYTES_PER_CALL = 32


def uftrace_calls(folder):
    size = sum(file.stat().st_size for file in folder.glob("uftrace.data/[0-9]*.dat"))
    if not size:
        raise Failure("uftrace recorded no calls")
    return size // UFTRACE_BYTES_PER_CALL


def against_uftrace(bench, name, modes, prefix=()):
    """Returns the results of native, uftrace and each of {mode: options}, and the count of calls."""
    command, seen = workload(name), []

    def drop_uftrace_data(tool, folder):
        """At once, so that writing it back to the disk does not slow the next command."""
        if tool == "uftrace":
            seen.append(uftrace_calls(folder))
            shutil.rmtree(folder / "uftrace.data")

    commands = {"native": command}
    commands.update({mode: cyglaunch(*options, *command) for mode, options in modes.items()})
    commands["uftrace"] = UFTRACE + command
    results = bench.compare(name, {tool: [*prefix, *words] for tool, words in commands.items()},
                            after=drop_uftrace_data)
    count = results["cyglaunch"].profile()["calls"]
    print(f"  {count:,} calls, of which uftrace recorded {seen[-1] / count:.1%}")
    for tool in [*modes, "uftrace"]:
        print(f"  {tool} adds {describe(adds(results, tool) * (1e9 / count), '{} ns a call')}")
    return results, count


def adds(results, tool):
    return results[tool].wall - results["native"].wall


def advantage(results, tool):
    return adds(results, "uftrace") / adds(results, tool)


def jump_share(profile):
    return 100 * profile["probes"]["jump"] / profile["probes"]["functions"]


@row
def calls(bench, table):
    """the default mode and --times beside uftrace, and the size of their recordings"""
    for name in bench.chosen(*MAIN_WORKLOADS):
        results, count = against_uftrace(bench, name, {"cyglaunch": [], "--times": ["--times"]})
        table.add(f"{name}: default, against native",
                  results["cyglaunch"].wall / results["native"].wall, "{}x")
        for tool, mode, ratio, size in ("cyglaunch", "default", 60, 0.25), ("--times",) * 2 + (6, 2):
            table.add(f"{name}: {mode}, adds less than uftrace by", advantage(results, tool), "{}x",
                      at_least=ratio)
            table.add(f"{name}: {mode}, bytes a call",
                      results[tool].recording.stat().st_size / count, at_most=size)


def lasting(bench, name, seconds):
    """The workload's command, with its last argument scaled so that it runs for about that long."""
    *words, size = workload(name)
    native = bench.compare(f"sizing {name}", {"native": [*words, size]}, runs=1)["native"]
    return [*words, round(size * seconds / float(native.wall))]


@row
def slowdown(bench, table):
    """the default mode against native, in runs of half a second; nothing was tuned to xml or regex"""
    for name in bench.chosen("lua", "sqlite", "xml", "regex"):
        command = lasting(bench, name, 0.5)
        results = bench.compare(name, {"native": command, "cyglaunch": cyglaunch(*command)})
        ratio = results["cyglaunch"].wall / results["native"].wall
        cost = adds(results, "cyglaunch") * (1e9 / results["cyglaunch"].profile()["calls"])
        if name in MAIN_WORKLOADS:
            most_ratio, most_cost = 1.4, None
        else:  # Either figure will do.
            most_ratio, most_cost = (None, 1.5) if float(cost) <= 1.5 else (1.3, None)
        table.add(f"{name}: half a second, against native", ratio, "{}x", at_most=most_ratio)
        table.add(f"{name}: half a second, adds a call", cost, "{} ns", at_most=most_cost)


@row
def one_core(bench, table):
    """the program and its profiler pinned to one core"""
    pin = ["taskset", "-c", min(os.sched_getaffinity(0))]
    for name in bench.chosen(*MAIN_WORKLOADS):
        results, _ = against_uftrace(bench, name, {"cyglaunch": []}, pin)
        table.add(f"{name}: one core, adds less than uftrace by", advantage(results, "cyglaunch"),
                  "{}x", at_least=10)


@row
def server(bench, table):
    """a threaded server whose threads block between requests"""
    results, _ = against_uftrace(bench, "server", {"cyglaunch": []})
    table.add("server: against native", results["cyglaunch"].wall / results["native"].wall, "{}x")
    table.add("server: adds less than uftrace by", advantage(results, "cyglaunch"), "{}x")


def cost_per_call(bench, commands, clock="wall", options=()):
    """For {name: command}, all interleaved: {name: nanoseconds that a call adds}, and profiles."""
    both = {}
    for name, command in commands.items():
        both.update({f"{name} native": command, name: cyglaunch(*options, *command)})
    results = bench.compare(" ".join(["cyglaunch", *options]), both)
    costs, profiles = {}, {name: results[name].profile() for name in commands}
    for name, profile in profiles.items():
        added = getattr(results[name], clock) - getattr(results[f"{name} native"], clock)
        costs[name] = added * (1e9 / profile["calls"])
        print(f"  {name}: {profile['calls']:,} calls, {describe(costs[name], '{} ns each')}")
    return costs, profiles


@row
def cost(bench, table):
    """nanoseconds a call, with no peer to wait for"""
    commands = {name: workload(name) for name in bench.chosen(*MAIN_WORKLOADS)}
    for options in [], ["--times"]:
        for name, added in cost_per_call(bench, commands, options=options)[0].items():
            table.add(f"{name}: {' '.join(options) or 'default'}, adds a call", added, "{} ns")


@row
def builds(bench, table):
    """other optimization levels and languages, beside C at -O2"""
    names = {"-O2": "calculator-O2", "-O0": "calculator-O0", "-Os": "calculator-Os",
             "C++": "shapes", "Rust": "words"}
    costs, profiles = cost_per_call(bench, {kind: workload(name) for kind, name in names.items()})
    # The calculator has too few functions to tell a share, so cygreport stands in for it.
    larger = {level: cyglaunch(program(f"cygreport{level}"), "--version") for level in ("-O0", "-Os")}
    for level, result in bench.compare("cygreport --version", larger, runs=1).items():
        profiles[level] = result.profile()
    for kind in list(names)[1:]:
        table.add(f"{kind}: cost of a call, against -O2", costs[kind] / costs["-O2"], "{}x",
                  at_most=1.5)
        table.add(f"{kind}: of {profiles[kind]['probes']['functions']} functions, jumps at all sites",
                  jump_share(profiles[kind]), "{}%", at_least=99.5)


@row
def coverage(bench, table):
    """how many functions get jumps"""
    commands = {name: cyglaunch(*workload(name)) for name in bench.chosen("lua", "sqlite")}
    for name, result in bench.compare("cyglaunch", commands, runs=1).items():
        profile = result.profile()
        probes = profile["probes"]
        table.add(f"{name}: of {probes['functions']} functions, jumps at all sites",
                  jump_share(profile), "{}%", at_least=99)
        table.add(f"{name}: jumps at the entry", 100 - 100 * probes["skipped"] / probes["functions"],
                  "{}%", at_least=99.8)


@row
def threads(bench, table):
    """64 busy threads beside one, in CPU time"""
    command = workload("calculator-O2")
    costs, _ = cost_per_call(bench, {"1 thread": command, "64 threads": command + [64]}, "cpu")
    table.add("64 threads: CPU cost of a call, against 1", costs["64 threads"] / costs["1 thread"],
              "{}x", at_most=2)


@row
def peers(bench, table):
    """callgrind, gprof and perf, each recording only; gprof needs a build with -pg"""
    for name in bench.chosen("calculator-O2", "lua", "sqlite"):
        command = workload(name)
        commands = {"native": command,
                    "cyglaunch": cyglaunch(*command),
                    "cyglaunch -S": cyglaunch("-S", *command),
                    "callgrind": ["valgrind", "--tool=callgrind", *command],
                    "perf": ["perf", "record", "-e", "cpu-clock", "-F", 997, "--call-graph", "dwarf",
                             "--no-buildid-cache", *command]}
        if name.startswith("calculator"):
            commands["gprof"] = workload("calculator-pg")
        results = bench.compare(name, commands, runs=min(bench.runs, 3))
        for tool in list(results)[1:]:
            table.add(f"{name}: {tool}, against native",
                      results[tool].wall / results["native"].wall, "{}x")


@row
def report(bench, table):
    """the flat and graph report from a recording, beside uftrace report"""
    for name in bench.chosen("lua"):
        command = workload(name)
        made = bench.compare(f"recording {name}",
                             {"cyglaunch": cyglaunch(*command), "uftrace": UFTRACE + command}, runs=1)
        uftrace_calls(made["uftrace"].folder)
        data = made["uftrace"].folder / "uftrace.data"
        results = bench.compare("reporting", {"cygreport": [CYGREPORT, made["cyglaunch"].recording],
                                              "uftrace report": ["uftrace", "report", "-d", data]},
                                runs=min(bench.runs, 3))
        shutil.rmtree(data)
        table.add(f"{name}: report, faster than uftrace report by",
                  results["uftrace report"].wall / results["cygreport"].wall, "{}x", at_least=50)
