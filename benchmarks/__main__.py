"""`make bench`: Countersign beside DBOS and LangGraph. The last line is the ratios, as JSON."""

import json
from argparse import ArgumentParser

from benchmarks.comparison import ROUNDS, compare, ratios

UNITS = {
    "step": "ms per durable step",
    "throughput": "5-step runs per second",
    "decided": "ms to store an approval",
    "effect": "ms from approval to its effect",
    "after": "ms from approval, through its effect, to the next step",
    "rejection": "ms from rejection to the next step",
    "answer": "ms from an answer to the next step",
}

parser = ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("peers_python", help="the Python of an environment that has benchmarks/peers.txt installed")
parser.add_argument("--rounds", type=int, default=ROUNDS)
options = parser.parse_args()

figures = compare(options.peers_python, options.rounds)
print(f"\nMedians of {options.rounds} rounds")
for key, unit in UNITS.items():
    print(f"  {unit}:", ", ".join(f"{name} {found[key]:.2f}" for name, found in figures.items() if key in found))
print(json.dumps(ratios(figures)))
