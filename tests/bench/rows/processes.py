"""What starting a process costs."""

from measure import cyglaunch
from rows.calls import UFTRACE
from table import row
from workloads import program


@row
def startup(bench, table):
    """a program that does next to nothing, and node, which is large"""
    small = [program("fib"), 1]
    results = bench.compare("fib 1", {"native": small, "cyglaunch": cyglaunch(*small),
                                      "uftrace": UFTRACE + small}, runs=4 * bench.runs)
    table.add("start-up: against uftrace's", results["cyglaunch"].wall / results["uftrace"].wall,
              "{}x", at_most=0.5)
    node = ["node", "-e", "0"]
    results = bench.compare("node -e 0", {"native": node, "cyglaunch": cyglaunch(*node)})
    table.add("start-up: node -e 0", results["cyglaunch"].wall, "{} s", at_most=2)


@row
def forks(bench, table):
    """a shell loop of 1,000 fork and exec"""
    loop = ["sh", "-c", "i=0; while [ $i -lt 1000 ]; do /bin/true; i=$((i + 1)); done"]
    results = bench.compare("sh", {"native": loop, "cyglaunch": cyglaunch(*loop)})
    table.add("1,000 fork and exec: against native",
              results["cyglaunch"].wall / results["native"].wall, "{}x", at_most=3)
