"""What the search for lost blocks costs, beside valgrind."""

from measure import Failure, cyglaunch
from table import row
from workloads import program, workload

NODE_BYTES = 48


def search_time(bench, blocks):
    """A run that ends in an exec is the same but for the search."""
    command = [program("live_heap"), blocks]
    results = bench.compare(f"{blocks:,} live blocks", {
        "--heap": cyglaunch("--heap", *command),
        "with no search": cyglaunch("--heap", *command, "exec"),
    })
    lost = results["--heap"].profile()["heap"]["lost_bytes"]
    if lost != blocks // 10 * NODE_BYTES:
        raise Failure(f"{lost} bytes were found lost among {blocks} blocks")
    return results["--heap"].wall - results["with no search"].wall


@row
def leaks(bench, table):
    """--heap with its search for lost blocks, beside valgrind's memcheck"""
    small, large = search_time(bench, 400_000), search_time(bench, 4_000_000)
    table.add("the search, for each of 4 million live blocks", large * (1e9 / 4_000_000), "{} ns")
    # Linear, but only the smaller heap fits in the processor's cache.
    table.add("the search, with ten times the live blocks", large / small, "{}x", at_most=20)
    commands = {name: workload(name) for name in bench.chosen("lua", "sqlite")}
    commands["a million live blocks"] = [program("live_heap"), 1_000_000]
    for name, command in commands.items():
        results = bench.compare(name, {
            "--heap": cyglaunch("--heap", *command),
            "valgrind": ["valgrind", "--leak-check=full", *command],
        }, runs=min(bench.runs, 3))
        table.add(f"{name}: valgrind's whole run, against that of --heap",
                  results["valgrind"].wall / results["--heap"].wall, "{}x", at_least=10)
