"""What --counts costs, beside a build with -pg."""

import os

from measure import cyglaunch
from table import describe, row
from workloads import ARGUMENTS, program, workload

THREAD_COUNTS = (1, 2, 64)

# These take no count of threads, so their main is run in each thread.
IN_THREADS = ("lua", "sqlite", "xml", "regex", "shapes")

# Debian's static libraries come in one build only, so these alone can be built with -pg.
WITH_PG = ("calculator", "shapes")


def in_threads(name, build, threads):
    """A command that gives each busy core about three times the workload's standard size."""
    *arguments, size = ARGUMENTS[name]
    total = 3 * size * min(threads, len(os.sched_getaffinity(0)))
    if name == "calculator":
        return [program(f"calculator-{build}"), total, threads]
    return [program(f"in_threads/{name}-{build}"), threads, *arguments, max(1, total // threads)]


def compare(bench, table, what, command, with_pg=None):
    commands = {"native": command, "--counts": cyglaunch("--counts", *command)}
    if with_pg:
        commands["-pg"] = with_pg
    results = bench.compare(what, commands)
    native, counted = results["native"].wall, results["--counts"].wall
    calls = results["--counts"].profile()["calls"]
    print(f"  {calls:,} calls, {describe((counted - native) * (1e9 / calls), '{} ns each')}")
    table.add(f"{what}: --counts, against native", counted / native, "{}x", at_most=1.15)
    if with_pg:
        table.add(f"{what}: --counts, of what -pg adds",
                  (counted - native) / (results["-pg"].wall - native), at_most=0.25)


@row
def counts(bench, table):
    """--counts on 1, 2 and 64 threads, beside -pg"""
    for name in bench.chosen(*(name for name in ARGUMENTS if name != "fib")):
        if name not in (*IN_THREADS, "calculator"):
            compare(bench, table, name, workload(name))
            continue
        for threads in THREAD_COUNTS:
            compare(bench, table, f"{name}, {threads} thread{'s' * (threads > 1)}",
                    in_threads(name, "O2", threads),
                    in_threads(name, "pg", threads) if name in WITH_PG else None)
