"""What --heap costs, beside heaptrack."""

from measure import cyglaunch
from rows.calls import adds
from table import row
from workloads import program, workload


@row
def heap(bench, table):
    """--heap beside heaptrack, whose fixed start-up is left out and cyglaunch's is not"""
    idle = [program("fib"), 1]
    for name in bench.chosen("lua", "sqlite"):
        command = workload(name)
        results = bench.compare(name, {
            "native": command,
            "cyglaunch": cyglaunch(*command),
            "--heap": cyglaunch("--heap", *command),
            "--heap -S": cyglaunch("--heap", "-S", *command),
            "--counts": cyglaunch("--counts", *command),
            "heaptrack": ["heaptrack", *command],
            "heaptrack's start-up": ["heaptrack", *idle],
        })
        print(f"  {results['--heap'].profile()['heap']['allocations']:,} allocations")
        peer = adds(results, "heaptrack") - results["heaptrack's start-up"].wall
        table.add(f"{name}: --heap adds, against what heaptrack adds",
                  adds(results, "--heap") / peer, "{}x", at_most=0.5)
        for mode in ("cyglaunch", "--counts", "--heap -S"):
            table.add(f"{name}: the same for {mode} alone", adds(results, mode) / peer, "{}x")
