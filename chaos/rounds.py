"""One round: start everything, keep orders flowing while faults are dealt, let it drain, and collect the record."""

import random
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from pathlib import Path

from chaos import faults
from chaos.dealer import FAULTS_AT_ONCE, Dealer
from chaos.faults.scene import Scene
from chaos.installation import Installation
from chaos.people.agent import Agent
from chaos.people.api import Api, Unanswered
from chaos.people.entrances import Entrances
from chaos.people.requester import Requester
from chaos.people.reviewers import Reviewers
from chaos.plans import Plan
from chaos.record import Json, Record
from chaos.witnesses import Witnesses

# With nothing heard for this long, whatever is unfinished is stuck.
STUCK_SECONDS = 90


class Round:
    def __init__(self, plan: Plan, folder: Path, say: Callable[[str], None]) -> None:
        self.plan, self.folder, self.say = plan, folder, say
        self.record, self.stop, self.began = Record(plan.lease), threading.Event(), time.monotonic()
        self.cut_short = ""

    def play(self, until: Callable[[Record], bool] = lambda record: False) -> None:
        """If `until` comes true, it ends there, and nothing is collected from Countersign."""
        # Left last: a thread may be waiting for an answer that only the end of Countersign will cut short.
        with ThreadPoolExecutor(FAULTS_AT_ONCE + 3) as threads, ExitStack() as cleanup:
            self._set_up(cleanup)
            people = [
                threads.submit(self._keep_doing, work) for work in (self._order, self.reviewers.look, self.agent.look)
            ]
            dealers = [threads.submit(self.dealer.deal) for _ in range(FAULTS_AT_ONCE)]
            try:
                self._watch([*people, *dealers], until)
            finally:
                self.stop.set()
                wait(dealers)
            if not until(self.record):
                threads.shutdown()
                self.reviewers.pool.shutdown(cancel_futures=True)
                self._collect()

    def _set_up(self, cleanup: ExitStack) -> None:
        plan, record = self.plan, self.record
        witnesses = Witnesses(record, self.stop, cleanup)
        env = witnesses.env | {"COUNTERSIGN_LEASE_SECONDS": str(plan.lease)}
        self.target = Installation(plan.sabotage, self.folder, plan.embedded, env, record, cleanup)
        self.target.keep_running()
        self.api = Api(self.target.stack.port, self.target.tokens)
        self.requester = Requester(self.api, Entrances(self.target, self.api, witnesses.mailbox), record, plan.order)
        self.target.stack.manage("tools", "add", "shop", "--url", witnesses.tools.url)
        self.reviewers, self.agent = Reviewers(self.api, self.requester, record, plan.seed), Agent(self.api, record)
        cleanup.callback(self.reviewers.pool.shutdown, wait=False, cancel_futures=True)
        scene = Scene(self.target, witnesses, self.requester, record, random.Random(plan.seed))
        self.dealer = Dealer(plan, faults.deck(scene, plan.embedded), record, self.stop, self._announce)

    def _announce(self, fault: str) -> None:
        self.say(f"{time.monotonic() - self.began:5.0f} s  {len(self.record.orders):5} runs  {fault}")

    def _watch(self, threads: list[Future[None]], until: Callable[[Record], bool]) -> None:
        record, heard, heard_at = self.record, 0, time.monotonic()
        while not until(record):
            time.sleep(0.2)
            record.watched_until = now = time.monotonic()
            self.target.keep_running()
            for thread in threads:
                if thread.done():
                    thread.result()
            if not (self._wants_orders() or self.requester.is_busy or self.agent.open):
                return
            if heard != (heard := len(record.executions) + len(record.effects)):
                heard_at = now
            if now - heard_at > STUCK_SECONDS:
                self.cut_short = f"Nothing happened for {STUCK_SECONDS} s."
                return
            if now - self.began > self.plan.minutes * 60:
                self.cut_short = f"It reached its limit of {self.plan.minutes:g} minutes."
                return

    def _wants_orders(self) -> bool:
        return len(self.record.orders) < self.plan.runs or not self.dealer.is_done or self.requester.is_unsure

    def _keep_doing(self, work: Callable[[], None]) -> None:
        while not self.stop.wait(0.3):
            with suppress(Unanswered):
                work()

    def _order(self) -> None:
        self.requester.look()
        room = (self.plan.fewest_open if self.dealer.is_behind else self.plan.most_open) - len(self.requester.open)
        for _ in range(max(room, self.requester.is_unsure)):
            if self.stop.is_set() or not self._wants_orders():
                return
            if (order := self.requester.start_next()).needs_permission:
                self.agent.want(order.number)

    def _collect(self) -> None:
        def run(row: Json) -> Json:
            """One that was read when it ended need not be read whole again."""
            return (self.requester.ended.get(row["id"]) or self.api.call("auditor", f"/runs/{row['id']}")) | row

        def action(row: Json) -> Json:
            return dict(self.api.call("auditor", f"/actions/{row['id']}"))

        give_up_at = time.monotonic() + STUCK_SECONDS
        while True:
            try:
                self.record.runs = list(map(run, self.api.every("auditor", "/runs")))
                self.record.actions = list(map(action, self.api.every("auditor", "/actions")))
                break
            except Unanswered:
                if time.monotonic() > give_up_at:
                    raise
                self.target.keep_running()
                time.sleep(0.5)
        audit = self.target.stack.manage("audit", "verify", check=False)
        self.record.audit_problem = f"audit verify: {audit.stdout}{audit.stderr}" if audit.returncode else ""
