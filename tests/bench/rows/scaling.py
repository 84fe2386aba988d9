"""How time and memory grow with the job, and how fast events are exported."""

from measure import BUILD, CYGREPORT, cyglaunch, run
from table import row
from workloads import SOURCES, program


@row
def scaling(bench, table):
    """ten times the calls, threads, functions or depth"""
    calculator, recurse = program("calculator-O2"), program("recurse")
    sizes = {"calls": ([calculator, 100000], [calculator, 1000000]),
             "threads": ([calculator, 20000, 100], [calculator, 200000, 1000]),
             "functions": ([program("many_functions-10000")], [program("many_functions-100000")]),
             "depth": ([recurse, 10000], [recurse, 100000])}
    for what in bench.chosen(*sizes):
        small, large = (cyglaunch(*command) for command in sizes[what])
        results = bench.compare(what, {"1x": small, "10x": large})
        table.add(f"10x the {what}: time", results["10x"].wall / results["1x"].wall, "{}x", at_most=10)
        if what == "calls":
            add_memory(bench, table, "10x the calls", small, large)


def add_memory(bench, table, what, small, large):
    before, after = bench.peak_megabytes(small), bench.peak_megabytes(large)
    table.add(f"{what}: memory ({before:.0f} to {after:.0f} MB)", after / before, "{}x")


@row
def billion(bench, table):
    """a billion calls, with none lost"""
    command = cyglaunch(program("fib"), 43)
    result = bench.compare("fib 43", {"cyglaunch": command}, runs=1)["cyglaunch"]
    table.add(f"{result.profile()['calls']:,} calls, none lost: memory",
              bench.peak_megabytes(command), "{} MB", at_most=100)


@row
def exports(bench, table):
    """the exports that list every event, written to /dev/null"""
    lua = program("lua")
    made = bench.compare("recording lua", {
        size: cyglaunch("--times", lua, SOURCES / "workload.lua", rounds)
        for size, rounds in (("1x", 1), ("10x", 10))}, runs=1)
    commands = {}
    for size, result in made.items():
        commands[size] = {name: [CYGREPORT, "--format", name, result.recording]
                          for name in ("cyglog", "chrome", "trace", "calls", "slow")}
        run([CYGREPORT, "--format", "cyglog", "-o", "whole.log", result.recording], result.folder)
        commands[size]["cyg-resolve"] = [BUILD / "cyg-resolve", lua, result.folder / "whole.log"]
    events = 2 * made["10x"].profile()["calls"]
    for name, result in bench.compare(f"{events:,} events", commands["10x"]).items():
        table.add(f"{name}: million events a second", events / 1e6 / result.wall, at_least=10)
        add_memory(bench, table, f"{name} of 10x the events", commands["1x"][name],
                   commands["10x"][name])
