"""The pictures of docs/methods.md: python -m benchmarks.paper_pictures [METHOD...]."""

import sys
from importlib import import_module
from pathlib import Path

from benchmarks.methods import METHODS
from benchmarks.methods.pictures import save_stages

if __name__ == "__main__":
    for name in sys.argv[1:] or METHODS:
        stages = import_module(f"benchmarks.methods.{name}").stages()
        save_stages(stages, Path(__file__).parents[1] / "docs" / "methods" / f"{name}.jpg")
