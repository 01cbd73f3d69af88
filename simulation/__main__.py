"""Write a simulated data set of the starter pack's signs: python -m signloop.simulation FOLDER."""

import argparse
from pathlib import Path

from signloop.edge.core.errors import InputError
from signloop.simulation.corpus import write_corpus

parser = argparse.ArgumentParser(prog="python -m signloop.simulation", description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("--people", type=int, default=120, help="how many have only joints")
parser.add_argument("--filmed-people", type=int, default=100, help="how many more have depth")
parser.add_argument("--clips-each", type=int, default=8)
parser.add_argument("--seed", type=int, default=0)
arguments = parser.parse_args()
try:
    write_corpus(arguments.folder, arguments.people, arguments.clips_each, arguments.seed, arguments.filmed_people)
except InputError as error:
    parser.error(str(error))
