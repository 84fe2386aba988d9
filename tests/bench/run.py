"""Prints each speed figure beside its peer and its target. Run it through `make bench`.

To add a row, put a function marked @row in a file under rows/.
"""

import argparse
import importlib
import os
import pathlib
import sys

import measure
import table


def main():
    for file in sorted((pathlib.Path(__file__).parent / "rows").glob("*.py")):
        importlib.import_module(f"rows.{file.stem}")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=" ".join(table.ROWS))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--workload", action="append", default=[])
    args = parser.parse_args()
    if not set(args.rows) <= set(table.ROWS):
        parser.error("the rows are: " + " ".join(table.ROWS))

    sys.stdout.reconfigure(line_buffering=True)
    print(f"{measure.describe_machine()}, load {os.getloadavg()[0]:.2f}.")
    print(f"Medians of {args.runs} interleaved runs, with the range in brackets.")
    print('"Adds" is the time from start to written report, less the native time.')
    results = table.Table()
    with measure.Bench(args.runs, args.workload) as bench:
        for name in args.rows or table.ROWS:
            print(f"\n== {name}: {table.ROWS[name].__doc__}")
            try:
                table.ROWS[name](bench, results)
            except measure.Failure as failure:
                results.failed(name, failure)
    results.show()
    return results.failures > 0


sys.exit(main())
