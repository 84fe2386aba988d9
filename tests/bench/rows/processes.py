"""What starting a process costs."""

import shutil

from measure import cyglaunch, run
from rows.calls import UFTRACE
from table import row
from workloads import SOURCES, program


@row
def startup(bench, table):
    """a program that does next to nothing, and node, which is large"""
    small = [program("fib"), 1]
    results = bench.compare("fib 1", {"native": small, "cyglaunch": cyglaunch(*small),
                                      "uftrace": UFTRACE + small}, runs=4 * bench.runs)
    table.add("start-up: against uftrace's", results["cyglaunch"].wall / results["uftrace"].wall,
              "{}x", at_most=0.5)
    node = ["node", "-e", "0"]
    results = bench.compare("node -e 0", {"native": node, "cyglaunch": cyglaunch("--no-cache", *node)})
    table.add("start-up: node -e 0", results["cyglaunch"].wall, "{} s", at_most=2)


@row
def rustc(bench, table):
    """rustc -vV, whose libraries have 175 MB of code. Release 0.1.0 took 5.4 s and 756 MB"""
    command = ["rustc", "-vV"]
    cache = bench.scratch / "rustc-cache"

    def with_cache(*options):
        return ["env", f"XDG_CACHE_HOME={cache}", *cyglaunch(*options, *command)]

    def forget_plans(name, _):
        if name == "later run":
            shutil.rmtree(cache)

    commands = {"first run": with_cache(), "later run": with_cache(),
                "-f main": with_cache("--no-cache", "-f", "main")}
    results = bench.compare("rustc -vV", commands, after=forget_plans)
    for (name, words), seconds in zip(commands.items(), (1.8, 0.54, 0.54)):
        table.add(f"rustc -vV, {name}", results[name].wall, "{} s", at_most=seconds)
        table.add(f"rustc -vV, {name}: memory", bench.peak_megabytes(words), "{} MB", at_most=378)


@row
def libraries(bench, table):
    """what each dlopen adds, with 250 libraries and with 1,000"""
    folder = bench.scratch / "libraries"
    folder.mkdir()
    source = SOURCES / "../../programs/startup/loading.c"
    run(["gcc", "-O2", "-o", "loading", source], folder)
    run(["gcc", "-O2", "-DLIBRARY", "-shared", "-fPIC", "-o", "lib0.so", source], folder)
    for number in range(1, 1000):
        shutil.copy(folder / "lib0.so", folder / f"lib{number}.so")
    added = {}
    for count in 250, 1000:
        command = ["env", "-C", folder, "./loading", count]
        results = bench.compare(f"{count} libraries",
                                {"native": command, "cyglaunch": cyglaunch(*command)})
        added[count] = (results["cyglaunch"].wall - results["native"].wall) / count
    table.add("dlopen: added, with 1,000 libraries", added[1000] * 1000, "{} ms")
    table.add("dlopen: that against 250 libraries", added[1000] / added[250], "{}x", at_most=1.25)


@row
def short_sampling(bench, table):
    """what -S adds to a program that ends at once, which every run pays"""
    small = [program("fib"), 1]
    results = bench.compare("fib 1", {"native": small, "-S": cyglaunch("-S", *small)},
                            runs=4 * bench.runs)
    table.add("-S: fixed cost", (results["-S"].wall - results["native"].wall) * 1000, "{} ms")


@row
def forks(bench, table):
    """a shell loop of 1,000 fork and exec"""
    loop = ["sh", "-c", "i=0; while [ $i -lt 1000 ]; do /bin/true; i=$((i + 1)); done"]
    results = bench.compare("sh", {"native": loop, "cyglaunch": cyglaunch(*loop)})
    table.add("1,000 fork and exec: against native",
              results["cyglaunch"].wall / results["native"].wall, "{}x", at_most=3)
