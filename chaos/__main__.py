"""python -m chaos: plays the rounds, prints each verdict, and exits with 0 only if all are as they should be."""

import argparse
import shutil
import signal
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from chaos import report
from chaos.judge import PROMISES, judge
from chaos.plans import Plan
from chaos.rounds import Round
from chaos.sabotage import SABOTAGES

ROUNDS = ["postgres", "embedded", *SABOTAGES]
# The round called `short`: each of these once, on PostgreSQL.
SHORT = (
    "restart PostgreSQL at step",
    "flush Redis",
    "repeat messages",
    "kill at step",
    "freeze at step",
    "freeze at smtp rcpt",
    "kill at smtp kept",
    "drop at smtp body",
    "drop at task created",
)
say = partial(print, flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m chaos", description="See docs/explanation/chaos.md.")
    parser.add_argument("rounds", nargs="*", metavar="ROUND", help=f"short, sabotages, or {', '.join(ROUNDS)}")
    parser.add_argument("--runs", type=int, default=1000, help="at least this many in a round; default: 1000")
    parser.add_argument("--faults", type=int, default=120, help="in a round; default: 120")
    parser.add_argument("--fault", action="append", default=[], metavar="NAME", help="deal only this; may be repeated")
    parser.add_argument("--seed", type=int, default=1, help="default: 1")
    parser.add_argument("--lease", type=float, default=3, help="seconds; default: 3")
    parser.add_argument("--minutes", type=float, default=30, help="fail a round that takes longer; default: 30")
    parser.add_argument("--keep", action="store_true", help="keep the logs of a round that passes too")
    given = parser.parse_args()
    if unknown := set(given.rounds) - {"short", "sabotages", *ROUNDS}:
        parser.error(f"there is no round called {unknown.pop()}")
    if given.runs < 1 or given.faults < 0 or given.lease <= 0:
        parser.error("--runs and --lease must be more than 0, and --faults can't be negative")

    # So that being told to stop ends every server and worker too.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    plan = Plan(given.runs, given.faults, given.seed, given.lease, given.minutes, tuple(given.fault))
    names = [name for each in given.rounds or ROUNDS for name in (SABOTAGES if each == "sabotages" else [each])]
    failed = [name for name in names if not play(name, plan, given.keep)]
    say(f"\nFAILED: {', '.join(failed)}" if failed else "\nPassed.")
    return 1 if failed else 0


def play(name: str, plan: Plan, keep: bool) -> bool:
    say(f"\n== {name}, seed {plan.seed}")
    folder = Path(tempfile.mkdtemp(prefix="countersign-chaos-"))
    passed = False
    try:
        if name in SABOTAGES:
            passed = is_caught(name, plan, folder)
        elif name == "short":
            short = replace(plan, runs=20, faults=len(SHORT), only=SHORT, minutes=5, most_open=10, fewest_open=6)
            passed = holds(short, folder)
        else:
            passed = holds(replace(plan, embedded=name == "embedded"), folder)
    finally:
        if keep or not passed:
            say(f"Its logs are in {folder}")
        else:
            shutil.rmtree(folder)
    return passed


def holds(plan: Plan, folder: Path) -> bool:
    played = Round(plan, folder, say)
    played.play()
    report.save(played.record, folder / "record.txt")
    say(f"\n{report.summary(played.record)}, in {time.monotonic() - played.began:.0f} s.")
    verdict = judge(played.record)
    say(*report.recoveries(played.record), *report.verdict(verdict), sep="\n")
    if played.cut_short:
        say(f"The round did not finish. {played.cut_short}")
    return not (played.cut_short or any(verdict.values()))


def is_caught(name: str, plan: Plan, folder: Path) -> bool:
    """The round ends at the first breach of the promise that the sabotage should break. No other breach will do."""
    sabotage = SABOTAGES[name]
    plan = replace(plan, runs=30, faults=36 if sabotage.faults else 0, only=sabotage.faults, minutes=5, sabotage=name)
    played = Round(replace(plan, embedded=sabotage.embedded, every_order=sabotage.every_order), folder, say)
    check = PROMISES[sabotage.promise]
    played.play(until=lambda record: any(check(record)))
    report.save(played.record, folder / "record.txt")
    breaches = list(check(played.record))
    say(*report.verdict({sabotage.promise: breaches}), sep="\n")
    took = f"{time.monotonic() - played.began:.0f} s"
    say(f"The sabotage was caught in {took}, as it must be." if breaches else "The sabotage went unnoticed.")
    return bool(breaches)


if __name__ == "__main__":
    sys.exit(main())
