"""One round: start everything, keep orders flowing while faults are dealt, let it drain, and collect the record."""

import random
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

from chaos.faults import Faults
from chaos.installation import Installation
from chaos.people import Api, Requester, Reviewers, Unanswered
from chaos.record import Record
from chaos.witnesses.mail import MailServer
from chaos.witnesses.traps import Missed, Traps
from chaos.witnesses.web import StepServer, TaskServer

FAULTS_AT_ONCE = 3
# Runs under way at once; and the few that are kept going, for faults to strike, when the runs are ahead of them.
MOST_OPEN, FEWEST_OPEN = 30, 6
# With nothing heard for this long, whatever is unfinished is stuck.
STUCK_SECONDS = 90


@dataclass(frozen=True)
class Plan:
    embedded: bool
    runs: int
    faults: int
    seed: int
    lease: float
    minutes: float
    # Deal only these faults. By default, all.
    only: tuple[str, ...] = ()
    sabotage: str = ""


class Round:
    def __init__(self, plan: Plan, folder: Path, say: Callable[[str], None]) -> None:
        self.plan, self.folder, self.say = plan, folder, say
        self.record, self.stop, self.began = Record(), threading.Event(), time.monotonic()
        self.cut_short = ""

    def play(self, until: Callable[[Record], bool] = lambda record: False) -> None:
        """If `until` comes true, it ends there, and nothing is collected from Countersign."""
        with ExitStack() as cleanup:
            self._set_up(cleanup)
            threads = ThreadPoolExecutor(FAULTS_AT_ONCE + 2)
            cleanup.callback(threads.shutdown)
            cleanup.callback(self.stop.set)
            people = [threads.submit(self._keep_doing, work) for work in (self._order, self.reviewers.look)]
            dealers = [threads.submit(self._deal) for _ in range(FAULTS_AT_ONCE)]
            self._watch(people, dealers, until)
            self.stop.set()
            threads.shutdown()
            self.reviewers.pool.shutdown(cancel_futures=True)
            if not until(self.record):
                self._collect()

    def _set_up(self, cleanup: ExitStack) -> None:
        plan, record, traps = self.plan, self.record, Traps(self.stop)
        mail, tasks, steps = MailServer(record, traps).start(), TaskServer(record, traps), StepServer(record, traps)
        for server in (mail, tasks, steps):
            cleanup.callback(server.stop)
        env = {
            "COUNTERSIGN_LEASE_SECONDS": str(plan.lease),
            "EMAIL_URL": mail.url,
            "COUNTERSIGN_GITHUB_API_URL": tasks.url,
            "COUNTERSIGN_GITHUB_REPOSITORY": "shop/orders",
            "COUNTERSIGN_GITHUB_TOKEN": "for-the-loopback-task-server",
            "CHAOS_STEP_PORT": str(steps.server_port),
        }
        self.target = Installation(plan.sabotage, self.folder, plan.embedded, env, record, cleanup)
        self.api = Api(self.target.stack.url, self.target.tokens)
        cleanup.callback(self.api.client.close)
        self.requester = Requester(self.api, record, plan.seed)
        self.reviewers = Reviewers(self.api, record, plan.seed, plan.lease)
        cleanup.callback(self.reviewers.pool.shutdown, wait=False, cancel_futures=True)

        self.deck = Faults(self.target, mail, traps, plan.lease, plan.seed).deck(plan.embedded)
        names = list(plan.only or self.deck)
        if unknown := set(names) - set(self.deck):
            raise SystemExit(f"This round has no fault called “{unknown.pop()}”. It has: {', '.join(self.deck)}.")
        shuffle = random.Random(plan.seed)
        # Whole decks, one after another, so that every fault is dealt before any is dealt again.
        dealt = (name for deck in cycle([names]) for name in shuffle.sample(deck, len(deck)))
        self.to_deal = deque(enumerate(islice(dealt, plan.faults)))

    def _watch(self, people: list[Future[None]], dealers: list[Future[None]], until: Callable[[Record], bool]) -> None:
        heard, heard_at = 0, time.monotonic()
        while not until(self.record):
            self.target.keep_running()
            for thread in (*people, *dealers):
                if thread.done():
                    thread.result()
            if not (self._wants_orders() or self.requester.open):
                return
            if heard != (heard := self._heard()):
                heard_at = time.monotonic()
            if time.monotonic() - heard_at > STUCK_SECONDS:
                self.cut_short = f"Nothing happened for {STUCK_SECONDS} s."
                return
            if time.monotonic() - self.began > self.plan.minutes * 60:
                self.cut_short = f"It reached its limit of {self.plan.minutes:g} minutes."
                return
            time.sleep(0.2)

    def _heard(self) -> int:
        return len(self.record.executions) + len(self.record.effects)

    def _wants_orders(self) -> bool:
        is_short = len(self.record.orders) < self.plan.runs or len(self.record.faults) < self.plan.faults
        return is_short or self.requester.is_unsure

    def _keep_doing(self, work: Callable[[], None]) -> None:
        while not self.stop.wait(0.3):
            with suppress(Unanswered):
                work()

    def _order(self) -> None:
        self.requester.look()
        while self._wants_orders() and not self.stop.is_set():
            share = self._share(len(self.record.faults) + FAULTS_AT_ONCE)
            room = MOST_OPEN if len(self.record.orders) < share else FEWEST_OPEN
            if len(self.requester.open) >= room:
                return
            self.requester.start_next()

    def _share(self, faults: int) -> float:
        """How many runs should have been started by then, for the faults to be spread over them all."""
        return self.plan.runs * min(faults / max(self.plan.faults, 1), 1)

    def _deal(self) -> None:
        while not self.stop.is_set():
            try:
                number, name = self.to_deal.popleft()
            except IndexError:
                return
            while not (self.stop.is_set() or self._strike(number, name)):
                pass

    def _strike(self, number: int, name: str) -> bool:
        """Wait for its turn, and for a sign that work is going on, so that faults can't starve the runs."""
        heard = self._heard()
        while len(self.record.orders) < self._share(number) or self._heard() < heard + 5:
            if self.stop.wait(0.1):
                return False
        try:
            self.deck[name]()
        except Missed:
            return False
        self.record.faults.append(name)
        self.say(f"{time.monotonic() - self.began:5.0f} s  {len(self.record.orders):5} runs  {name}")
        return True

    def _collect(self) -> None:
        def read(route: str) -> list[dict[str, object]]:
            return [self.api.call("auditor", f"{route}/{row['id']}") for row in self.api.every("auditor", route)]

        give_up_at = time.monotonic() + STUCK_SECONDS
        while True:
            try:
                self.record.runs, self.record.actions = read("/runs"), read("/actions")
                break
            except Unanswered:
                if time.monotonic() > give_up_at:
                    raise
                self.target.keep_running()
                time.sleep(0.5)
        audit = self.target.stack.manage("audit", "verify", check=False)
        self.record.audit_problem = f"audit verify: {audit.stdout}{audit.stderr}" if audit.returncode else ""
