"""The list of rows, and the closing table of figures and targets."""

import sys

ROWS = {}


def row(function):
    """Registers function(bench, table) under its name. Its docstring is its heading."""
    ROWS[function.__name__] = function
    return function


class Table:
    def __init__(self):
        self.lines = []
        self.failures = 0

    def add(self, what, figure, form="{}", at_most=None, at_least=None):
        """`figure` is a number or a Series; `form` formats it and its target, as in "{}x"."""
        target = verdict = ""
        if at_most is not None:
            target, holds = "<= " + form.format(at_most), float(figure) <= at_most
        if at_least is not None:
            target, holds = ">= " + form.format(at_least), float(figure) >= at_least
        if target:
            verdict = "holds" if holds else "MISSED"
        self.lines.append((what, describe(figure, form), target, verdict))

    def failed(self, name, failure):
        print(failure, file=sys.stderr)
        self.lines.append((name, "not measured", "", "FAILED"))
        self.failures += 1

    def show(self):
        lines = [("what", "figure", "target", "")] + self.lines
        widths = [max(map(len, column)) for column in zip(*lines)]
        print()
        for line in lines:
            print("  ".join(cell.ljust(width) for cell, width in zip(line, widths)).rstrip())


def digits(number):
    return f"{number:.0f}" if abs(number) >= 100 else f"{number:.{3 + (99 < number < 100)}g}"


def describe(figure, form="{}"):
    text = form.format(digits(float(figure)))
    values = getattr(figure, "values", [])
    return f"{text} [{digits(min(values))}, {digits(max(values))}]" if len(values) > 1 else text
