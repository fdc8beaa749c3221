"""Gathers waiting turns into model runs, on a thread of its own.

There is no timer: when the model is free it takes whatever is waiting, so a lone caller never waits and
batches grow with load.
"""

import asyncio
import logging
import threading
import time
from collections import deque

import msgspec

from beliefd.errors import BeliefdError
from beliefd.tracker.interface import Tracker, TurnInput, TurnOutcome

log = logging.getLogger(__name__)

TOKEN_BUDGET = 2048  # bounds a run's memory, and how long a short turn can wait behind long ones
STUCK_AFTER_SECONDS = 120.0
_CHARACTERS_PER_TOKEN = 4
_MARKER_TOKENS = 3


class QueueFullError(BeliefdError):
    def __init__(self) -> None:
        super().__init__("the server has too many turns in hand; retry shortly, or add replicas")


class DeadlinePassedError(BeliefdError):
    def __init__(self) -> None:
        super().__init__("the deadline passed while the turn waited for the model; retry with a longer one")


class ModelStoppedError(BeliefdError):
    def __init__(self) -> None:
        super().__init__("the model has stopped; retry on another replica, and restart this server")


class _Job(msgspec.Struct):
    turn: TurnInput
    deadline: float | None  # on time.monotonic's clock
    future: asyncio.Future[TurnOutcome]
    result: TurnOutcome | Exception | None = None

    @property
    def tokens(self) -> int:
        return (len(self.turn.system) + len(self.turn.user)) // _CHARACTERS_PER_TOKEN + _MARKER_TOKENS


class Batcher:
    """Make it on the event loop that will call `step`.

    `canary` is a turn that a working model always manages. It tells a bad turn from a broken model.
    """

    def __init__(self, tracker: Tracker, canary: TurnInput, max_batch: int, max_queue: int) -> None:
        self._tracker = tracker
        self._canary = canary
        self._max_batch = max_batch
        self._max_queue = max_queue
        self._loop = asyncio.get_running_loop()
        self._waiting: deque[_Job] = deque()
        self._changed = threading.Condition()
        self._stopped = False
        self._busy_since: float | None = None
        # A daemon, so that a stuck model cannot keep the process from exiting.
        self._worker = threading.Thread(target=self._work, name="model", daemon=True)
        self._worker.start()

    @property
    def alive(self) -> bool:
        busy_since = self._busy_since
        return not self._stopped and (busy_since is None or time.monotonic() - busy_since < STUCK_AFTER_SECONDS)

    async def step(self, turn: TurnInput, deadline: float | None = None) -> TurnOutcome:
        job = _Job(turn, deadline, self._loop.create_future())
        with self._changed:
            if self._stopped:
                raise ModelStoppedError
            if len(self._waiting) >= self._max_queue:
                self._waiting = deque(other for other in self._waiting if not other.future.cancelled())
            if len(self._waiting) >= self._max_queue:
                raise QueueFullError
            self._waiting.append(job)
            self._changed.notify()
        return await job.future

    async def close(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify()
        await asyncio.to_thread(self._worker.join, 5)

    def _work(self) -> None:
        batch: list[_Job] = []
        try:
            while batch := self._take():
                self._busy_since = time.monotonic()
                self._run([job for job in batch if job.result is None])
                self._busy_since = None
                self._loop.call_soon_threadsafe(_deliver, batch)
        except BaseException as error:
            log.critical("the model has stopped: %r", error)
        with self._changed:
            self._stopped = True
            abandoned = [*batch, *self._waiting]
            self._waiting.clear()
        if abandoned and not self._loop.is_closed():
            self._loop.call_soon_threadsafe(_deliver, abandoned)

    def _take(self) -> list[_Job]:
        """Wait for the next batch; empty means stop. Expired jobs come with their result already set."""
        batch: list[_Job] = []
        live = tokens = 0
        with self._changed:
            while not batch and not self._stopped:
                self._changed.wait_for(lambda: self._waiting or self._stopped)
                now = time.monotonic()
                while self._waiting and live < self._max_batch:
                    job = self._waiting[0]
                    if job.future.cancelled():
                        self._waiting.popleft()
                        continue
                    if job.deadline is not None and job.deadline <= now:
                        job.result = DeadlinePassedError()
                    elif live and tokens + job.tokens > TOKEN_BUDGET:
                        break
                    else:
                        live += 1
                        tokens += job.tokens
                    batch.append(self._waiting.popleft())
        return batch

    def _run(self, jobs: list[_Job]) -> None:
        """Give every job a result, halving a batch that fails until the bad turns stand alone."""
        if not jobs:
            return
        try:
            for job, outcome in zip(jobs, self._tracker.step([job.turn for job in jobs]), strict=True):
                job.result = outcome
            return
        except Exception as error:
            failure = error
        if len(jobs) > 1:
            self._run(jobs[: len(jobs) // 2])
            self._run(jobs[len(jobs) // 2 :])
        else:
            self._tracker.step([self._canary])
            jobs[0].result = failure


def _deliver(jobs: list[_Job]) -> None:
    for job in jobs:
        if job.future.done():
            continue
        if isinstance(job.result, TurnOutcome):
            job.future.set_result(job.result)
        else:
            job.future.set_exception(job.result or ModelStoppedError())
