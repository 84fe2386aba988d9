"""What the link order gains, and how soon the page opens."""

import subprocess

from measure import CYGREPORT, Series, cyglaunch, run
from table import row
from workloads import SOURCES, program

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
    """opening the page of a profile of clang, with its libraries probed"""
    run(["npm", "ci"], READERS)
    clang = ["clang++", "-O2", "-c", SOURCES / "shapes.cc"]
    made = bench.compare("clang", {"recording": cyglaunch("-l", "libclang*", "-l", "libLLVM*", *clang)},
                         runs=1)["recording"]
    run([CYGREPORT, "--format", "html", "-o", "page.html"], made.folder)
    show = ["node", READERS / "screenshot.js", made.folder / "page.html", made.folder / "page.png", "light"]
    table.add(f"page of {made.profile()['calls']:,} calls: first frame",
              Series(int(words_of(*show)[0]) for _ in range(bench.runs)), "{} ms", at_most=1000)
