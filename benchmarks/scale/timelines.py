"""A hundred tabs, each polling its run's page as that page tells it to, while the runs' steps finish."""

import html
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from benchmarks.installation import Stack
from benchmarks.scale.visitor import Visitor, cookie_for
from benchmarks.sizes import PACE_SECONDS, PACED

TABS = 100
POLL = re.compile(r'id="poll-\w+" hidden hx-get="([^"]+)" hx-trigger="every (\d+)ms"')
# The step's end is read off its own output, which is the machine's monotonic clock.
ENDS = "SELECT output_json FROM workflows_attempt WHERE run_id = (SELECT id FROM workflows_run WHERE public_id = '{}')"


def open_timelines(stack: Stack) -> None:
    stack.up().wait_for_workers()
    cookie, chance = cookie_for(stack, "requester"), random.Random(1)

    def watch(run: str, after: float) -> list[float]:
        """When each step was first shown as done."""
        time.sleep(after)
        tab, shown = Visitor(stack, cookie), list[float]()
        page = tab.get(f"/runs/{run}/")
        while True:
            shown += [time.monotonic()] * (len(re.findall(r'id="step-\d+" class="completed', page)) - len(shown))
            if not (poll := POLL.search(page)):
                return shown
            time.sleep(int(poll[2]) / 1000)
            page = tab.get(html.unescape(poll[1]), polling=True) or page

    for count in (TABS // 4, 1):
        runs = [stack.start_run("paced") for _ in range(count)] * (TABS // count)
        with ThreadPoolExecutor(TABS) as tabs:
            seen = list(tabs.map(watch, runs, [chance.random() for _ in runs]))
        lags = []
        for run, shown in zip(runs, seen, strict=True):
            ends = sorted(float(re.findall(r"[\d.]+", output)[0]) for (output,) in stack.sql(ENDS.format(run)))
            lags += [at - end for at, end in zip(shown, ends, strict=True)]
        print(
            f"{TABS} timelines on {count} runs of {PACED} steps of about {PACE_SECONDS} s: a finished step shows after "
            f"{median(lags):.2f} s, and {max(lags):.2f} s at worst"
        )
