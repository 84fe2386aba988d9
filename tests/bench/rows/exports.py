"""What the link order gains, and how quick and how large the page is."""

import json
import subprocess

from measure import CYGREPORT, Series, cyglaunch, run
from table import row
from workloads import SOURCES, program, record_clang

READERS = SOURCES.parents[1] / "readers"


def words_of(*command):
    return subprocess.check_output(command, text=True).split()


@row
def order(bench, table):
    """pages of code that LLVM runs to compile one function, before and after relinking"""
    link = ["g++", program("compiler.o"), "-Wl,--gc-sections",
            *words_of("llvm-config", "--link-static", "--ldflags", "--libs", "all-targets",
                      "irreader", "--system-libs")]
    counter = f"LD_PRELOAD={program('text_pages.so')}"
    for linker, option in (("lld", "--symbol-ordering-file"), ("gold", "--section-ordering-file")):
        plain, ordered = bench.scratch / "plain", bench.scratch / "ordered"
        run([*link, f"-fuse-ld={linker}", "-o", plain], bench.scratch)
        made = bench.compare(linker, {"recording": cyglaunch(plain)}, runs=1)["recording"]
        run([CYGREPORT, "--format", "order", "--linker", linker, "-o", "order"], made.folder)
        run([*link, f"-fuse-ld={linker}", f"-Wl,{option}=order", "-o", ordered], made.folder)
        before, after = (int(subprocess.check_output(["env", counter, each], stderr=subprocess.STDOUT))
                         for each in (plain, ordered))
        table.add(f"link order, {linker}: pages of code ({before} to {after})", after / before,
                  "{}x", at_most=0.5)


@row
def page(bench, table):
    """opening and using the page of a profile of clang, with its libraries probed"""
    run(["npm", "ci"], READERS)
    made = record_clang(bench)
    run([CYGREPORT, "--format", "html", "-o", "page.html"], made.folder)
    name = f"page of {made.profile()['calls']:,} calls"
    for browser in ("chromium", "firefox"):
        use = ["timeout", "-k", "5", "120", "node", READERS / "page_times.js", browser, made.folder / "page.html"]
        times = [json.loads(subprocess.check_output(use)) for _ in range(bench.runs)]
        actions = {action: Series(each["actions"][action] for each in times) for action in times[0]["actions"]}
        slowest = max(actions, key=lambda action: float(actions[action]))
        table.add(f"{name}, {browser}: first frame", Series(each["first"] for each in times), "{} ms", at_most=1000)
        table.add(f"{name}, {browser}: slowest of {len(actions)} actions, {slowest}", actions[slowest], "{} ms",
                  at_most=100)


@row
def page_size(bench, table):
    """the size of the page of a billion calls"""
    lua = cyglaunch(program("lua"), SOURCES / "workload.lua", 800)
    made = bench.compare("lua", {"recording": lua}, runs=1)["recording"]
    run([CYGREPORT, "--format", "html", "-o", "page.html"], made.folder)
    table.add(f"page of {made.profile()['calls']:,} calls: size",
              (made.folder / "page.html").stat().st_size / 1e6, "{} MB", at_most=10)
