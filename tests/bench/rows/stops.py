"""Programs that could make cyglaunch stop them at every turn."""

from measure import cyglaunch
from table import row
from workloads import program


def against_native(bench, title, *command):
    results = bench.compare(title, {"native": command, "cyglaunch": cyglaunch(*command)})
    return results["cyglaunch"].wall / results["native"].wall


@row
def tracers(bench, table):
    """loops of the cheapest system calls, in programs that use ptrace themselves"""
    for title, name, scene, count in (
            ("system calls of a program that imports ptrace", "tracer", "plain", 3_000_000),
            ("a debugger's calls of ptrace", "tracer", "tracing", 1_000_000),
            ("system calls under AddressSanitizer", "sanitized", "plain", 3_000_000)):
        ratio = against_native(bench, title, program(name), scene, count)
        table.add(f"{title}: against native", ratio, "{}x", at_most=2)
