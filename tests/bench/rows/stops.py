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
            ("system calls of a program that imports ptrace", "tracer", "plain", 1_000_000),
            ("a debugger's calls of ptrace", "tracer", "tracing", 300_000),
            ("system calls under AddressSanitizer", "sanitized", "plain", 1_000_000)):
        ratio = against_native(bench, title, program(name), scene, count)
        table.add(f"{title}: against native", ratio, "{}x", at_most=2)


@row
def signals(bench, table):
    """loops that do nothing but take signals, beside strace, which only passes them on"""
    for title, scene in (("kill", "signal"), ("sigsuspend", "suspend")):
        count = 10_000
        command = [program("tracer"), scene, count]
        results = bench.compare(title, {
            "native": command, "cyglaunch": cyglaunch(*command),
            "strace": ["strace", "-f", "--seccomp-bpf", "-e", "trace=none", "-o", "/dev/null", *command]})
        added = {name: result.wall - results["native"].wall for name, result in results.items()}
        table.add(f"a signal from a {title} loop: adds", added["cyglaunch"] * (1e6 / count), "{} µs")
        table.add("  against what strace adds", added["cyglaunch"] / added["strace"], "{}x")
    ratio = against_native(bench, "jump", program("tracer"), "jump", 1_000_000)
    table.add("system calls after a siglongjmp: against native", ratio, "{}x", at_most=2)
