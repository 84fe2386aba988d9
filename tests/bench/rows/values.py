"""What -a costs, beside uftrace with arguments."""

import shutil

from measure import Failure, cyglaunch
from rows.calls import UFTRACE, adds
from table import describe, row
from workloads import program, workload

CALLS = 20_000_000


@row
def values(bench, table):
    """-a beside uftrace -a, and what it costs the functions that it does not name"""
    def drop_uftrace_data(tool, folder):
        if tool == "uftrace":
            if sum(file.stat().st_size for file in folder.glob("uftrace.data/[0-9]*.dat")) < 40 * CALLS:
                raise Failure("uftrace recorded no values")
            shutil.rmtree(folder / "uftrace.data")

    for what, function, words, share in (("two integers and a result", "mix", [], 0.1),
                                         ("a string and a result", "measure", ["string"], 0.2)):
        command = [program("values"), CALLS, *words]
        results = bench.compare(what, {"native": command,
                                       "-a": cyglaunch("-a", function, *command),
                                       "uftrace": [*UFTRACE, "-a", *command]}, after=drop_uftrace_data)
        for tool in "-a", "uftrace":
            print(f"  {tool} adds {describe(adds(results, tool) * (1e9 / CALLS), '{} ns a call')}")
        print(f"  {results['-a'].recording.stat().st_size / CALLS:.2f} bytes a call")
        table.add(f"{what}: -a adds, against what uftrace adds",
                  adds(results, "-a") / adds(results, "uftrace"), "{}x", at_most=share)

    for name in bench.chosen("fib"):
        command = workload(name)
        results = bench.compare(name, {"cyglaunch": cyglaunch(*command),
                                       "-a main": cyglaunch("-a", "main", *command)})
        table.add(f"{name}: -a main, against the default",
                  results["-a main"].wall / results["cyglaunch"].wall, "{}x", at_most=1.1)
