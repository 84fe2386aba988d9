"""The programs that are measured. mk/bench.mk has the rules that build them."""

import os
import pathlib
import subprocess

from measure import BUILD, Failure, cyglaunch

SOURCES = pathlib.Path(__file__).resolve().parent / "programs"

# Each makes 30 to 60 million calls, which is 1 to 2 GB of uftrace's records.
ARGUMENTS = {
    "fib": [36],
    "lua": [SOURCES / "workload.lua", 35],
    "sqlite": [60000],
    "xml": [120],
    "regex": [900],
    "calculator": [150000],
    "server": [120000],
    "shapes": [1000],
    "words": [1000],
}


def program(name):
    """Builds the program if need be, and returns its path."""
    if subprocess.run(["make", "-s", f"{os.environ['BUILD']}/bench/{name}"]).returncode:
        raise Failure(f"cannot build {name}")
    return BUILD / "bench" / name


def workload(name):
    """The command line of a workload, at its standard size."""
    return [program(name), *ARGUMENTS[name.split("-")[0]]]


def record_clang(bench):
    """A profile of clang, with its libraries probed."""
    clang = ["clang++", "-O2", "-c", SOURCES / "shapes.cc"]
    command = cyglaunch("-l", "libclang*", "-l", "libLLVM*", *clang)
    return bench.compare("clang", {"recording": command}, runs=1)["recording"]
