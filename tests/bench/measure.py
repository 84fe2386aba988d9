"""Runs commands interleaved, each under a limit on time and on file size, and times them."""

import dataclasses
import json
import operator
import os
import pathlib
import re
import resource
import shutil
import statistics
import subprocess
import tempfile
import time

from table import describe

BUILD = pathlib.Path(os.environ["BUILD"]).resolve()
CYGLAUNCH, CYGREPORT = BUILD / "cyglaunch", BUILD / "cygreport"
LIMIT_SECONDS = 300
LIMIT_BYTES = 4 << 30


class Failure(Exception):
    pass


class Series:
    """One value for each round. Arithmetic pairs values of the same round; float() is the median."""

    def __init__(self, values):
        self.values = list(values)

    def __float__(self):
        return float(statistics.median(self.values))

    def _combine(self, function, other):
        others = other.values if isinstance(other, Series) else [other] * len(self.values)
        return Series(map(function, self.values, others))

    def __sub__(self, other):
        return self._combine(operator.sub, other)

    def __mul__(self, other):
        return self._combine(operator.mul, other)

    def __truediv__(self, other):
        return self._combine(operator.truediv, other)

    def __rtruediv__(self, number):
        return Series(number / value for value in self.values)


@dataclasses.dataclass
class Result:
    """The runs of one command, in seconds. `folder` holds the files of the last."""

    folder: pathlib.Path
    wall: Series = dataclasses.field(default_factory=lambda: Series([]))
    cpu: Series = dataclasses.field(default_factory=lambda: Series([]))

    @property
    def recording(self):
        return next(self.folder.glob("cygdata.*"))

    def profile(self):
        """The JSON report. A run that lost events has no right to a figure."""
        run([CYGREPORT, "--format", "json", "-o", "profile.json", self.recording], self.folder)
        profile = json.loads((self.folder / "profile.json").read_text())
        (self.folder / "profile.json").unlink()
        if profile["lost_events"]:
            raise Failure(f"{self.folder.name} lost {profile['lost_events']} events")
        return profile


def cyglaunch(*words):
    return [CYGLAUNCH, *words]


def run(command, folder):
    """Runs `command` in `folder`, dropping its output. Returns its wall and CPU seconds."""
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        start = time.perf_counter()
        child = subprocess.Popen(["timeout", "-k", "5", str(LIMIT_SECONDS), *words], cwd=folder,
                                 stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            errors.seek(0)
            raise Failure(f"status {child.returncode} from {' '.join(words)}\n{errors.read(2000)}")
    return wall, usage.ru_utime + usage.ru_stime


def describe_machine():
    model = re.search(r"model name\s*: (.*)", pathlib.Path("/proc/cpuinfo").read_text())[1]
    return f"{model}, {len(os.sched_getaffinity(0))} cores, Linux {os.uname().release}"


class Bench:
    def __init__(self, runs, workloads):
        self.runs, self.workloads = runs, workloads

    def __enter__(self):
        if resource.getrlimit(resource.RLIMIT_FSIZE)[0] == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_FSIZE, (LIMIT_BYTES, LIMIT_BYTES))
        self.scratch = pathlib.Path(tempfile.mkdtemp(prefix="cyglaunch-bench-"))
        os.environ["XDG_CACHE_HOME"] = str(self.scratch / "cache")
        return self

    def __exit__(self, *_):
        shutil.rmtree(self.scratch)

    def chosen(self, *names):
        """Those of a row's workloads that the user asked for."""
        return [name for name in names if not self.workloads or name in self.workloads]

    def compare(self, title, commands, runs=None, after=None):
        """Runs {name: command} in turn, `runs` times over, each time in an empty folder.

        after(name, folder) follows each run. Returns {name: Result}.
        """
        results = {name: Result(pathlib.Path(tempfile.mkdtemp(dir=self.scratch)))
                   for name in commands}
        for _ in range(runs or self.runs):
            for name, result in results.items():
                shutil.rmtree(result.folder)
                result.folder.mkdir()
                wall, cpu = run(commands[name], result.folder)
                result.wall.values.append(wall)
                result.cpu.values.append(cpu)
                if after:
                    after(name, result.folder)
        print(title)
        for name, result in results.items():
            print(f"  {name:26} {describe(result.wall * 1000, '{} ms'):28}"
                  f" CPU {describe(result.cpu * 1000, '{} ms')}")
        return results

    def peak_megabytes(self, command):
        """The resident memory of the command's largest process, in one run."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            run(["time", "-f", "%M", "-o", "peak", *command], folder)
            return int(pathlib.Path(folder, "peak").read_text()) * 1024 / 1e6
