"""`make bench-scale`: one installation under a long run, a crowd, a backlog and years of history."""

from argparse import ArgumentParser
from contextlib import nullcontext

from benchmarks.installation import installation, postgres_server
from benchmarks.scale import (
    agents,
    batches,
    ceilings,
    history,
    items,
    load,
    mail,
    outages,
    rehearsal,
    stalls,
    timelines,
)

PARTS = {
    "start": load.start,
    "long": load.long_run,
    "model": load.waiting_on_the_model,
    "timelines": timelines.open_timelines,
    "mail": mail.backlog,
    "batches": batches.month_end,
    "items": items.per_item,
    "agents": agents.crowd,
    "rehearsal": rehearsal.past_cases,
    "fairness": stalls.behind_a_backlog,
    "destinations": stalls.behind_a_silent_server,
    "cancel": stalls.behind_a_cancellation,
    "silence": outages.silent_database,
    "disk": outages.full_disk,
    "depth": outages.deep_evidence,
    "ceilings": ceilings.more_processes,
    "history": history.pages_and_idling,
}

parser = ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
parser.add_argument("--postgres", action="store_true", help="on PostgreSQL and Redis, not the embedded default")
options = parser.parse_args()
if unknown := set(options.parts) - PARTS.keys():
    parser.error(f"there is no part called {unknown.pop()}")

for name in options.parts or PARTS:
    with postgres_server() if options.postgres else nullcontext() as server, installation(server) as stack:
        PARTS[name](stack)
