"""What a call costs in code that was built with -finstrument-functions."""

from rows.calls import cost_per_call
from table import row
from workloads import ARGUMENTS, program


@row
def instrumented(bench, table):
    """the same source with and without -finstrument-functions, each beside its own native run"""
    for name, plain in ("fib", "fib"), ("calculator", "calculator-O2"):
        if not bench.chosen(name):
            continue
        builds = {"plain": plain, "instrumented": f"instrumented/{name}"}
        costs, _ = cost_per_call(
            bench, {kind: [program(build), *ARGUMENTS[name]] for kind, build in builds.items()})
        table.add(f"{name}: cost of an instrumented call, against a plain one",
                  costs["instrumented"] / costs["plain"], "{}x", at_most=1)
