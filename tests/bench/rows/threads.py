"""Programs that fill every core, and how fast their events are read."""

import os

from measure import cyglaunch
from table import row
from workloads import program

ROUNDS = 450000
RINGS, LAPS = 3, 100


@row
def busy(bench, table):
    """2 and 16 busy threads on two cores"""
    pin = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))]
    for count in 2, 16:
        command = [program("calculator-O2"), ROUNDS, count]
        results = bench.compare(f"{count} threads", {"native": pin + command,
                                                     "cyglaunch": pin + cyglaunch(*command)})
        results["cyglaunch"].profile()
        table.add(f"{count} busy threads on two cores: against native",
                  results["cyglaunch"].wall / results["native"].wall, "{}x", at_most=2)


@row
def readers(bench, table):
    """reading alone, on rings that were filled beforehand"""
    command = [program("prepared_rings"), RINGS, LAPS]
    results = bench.compare("prepared rings", {
        f"--readers={count}": cyglaunch("-F", 0, f"--readers={count}", *command) for count in (1, 2)})
    speeds = {}
    for option, result in results.items():
        calls = result.profile()["calls"]
        speeds[option] = calls / 1e6 / result.wall
        table.add(f"{option}: million calls a second", speeds[option])
        table.add(f"{option}: CPU time for each call", result.cpu * (1e9 / calls), "{} ns")
    table.add("two readers, against one", speeds["--readers=2"] / speeds["--readers=1"], "{}x")
