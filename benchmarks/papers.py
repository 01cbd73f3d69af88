"""The table of docs/methods.md: python -m benchmarks.papers DATA PYTHON_WITH_MEDIAPIPE [METHOD...]."""

import argparse
from importlib import import_module
from pathlib import Path

from benchmarks.methods import METHODS
from benchmarks.methods.rows import HEADER

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("peer", help="a Python with mediapipe")
    parser.add_argument("methods", nargs="*", help=f"any of {', '.join(METHODS)}; all by default")
    arguments = parser.parse_args()
    if unknown := set(arguments.methods) - set(METHODS):
        parser.error(f"there is no method {', '.join(sorted(unknown))}")
    modules = [import_module(f"benchmarks.methods.{name}") for name in arguments.methods or METHODS]
    print(HEADER, *[module.row(arguments.data.resolve()) for module in modules], sep="\n")
