"""One process's part of a run: whole dialogues, in closed or open loop."""

import asyncio
import contextlib
import itertools
import random
import time
import uuid
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from beliefd.client import ClientError, DeadlineExceededError

MAX_IN_FLIGHT = 10_000  # in open loop; a turn that is due beyond this counts as NOT_SENT
_TICK_SECONDS = 0.05
_PAUSE_AFTER_FAILURE = 0.05  # or a closed loop would spin on a server that is down
_DELETES_AT_ONCE = 16

Script = Sequence[tuple[str, str]]  # what the agent said, then the user


class Utterance(NamedTuple):
    session_id: str
    turn_index: int
    system: str
    user: str


class Caller(Protocol):
    """Raises ClientError, and never retries."""

    async def track(self, turn: Utterance) -> int:
        """Returns the size of the turn's batch, or 0 if that is unknown."""
        ...

    async def delete(self, session_id: str) -> None: ...


@dataclass(frozen=True, kw_only=True)
class Load:
    """Either `sessions`, which each send a turn once their last is answered, or a Poisson `rate` of turns a second."""

    sessions: int | None = None
    rate: float | None = None
    seconds: float
    warm_up: float
    seed: int = 0


@dataclass
class Samples:
    """Of the turns that were due after the warm-up."""

    latencies: list[float] = field(default_factory=list)  # of those answered or timed out
    errors: Counter[str] = field(default_factory=Counter)
    answered: int = 0
    batch_sizes: Counter[int] = field(default_factory=Counter)
    completed: int = 0  # within the measured time, whenever they were due
    cpu_seconds: float = 0.0
    delays: list[float] = field(default_factory=list)  # how late this process's own timer fired
    undeleted: int = 0


class LoadRun:
    """`on_tick` is told the turns answered and failed so far. It returns whether to stop early."""

    def __init__(
        self, caller: Caller, scripts: Sequence[Script], load: Load, on_tick: Callable[[int, int], bool]
    ) -> None:
        self._caller, self._load, self._on_tick = caller, load, on_tick
        self._random = random.Random(load.seed)
        self._scripts = itertools.cycle(self._random.sample(scripts, len(scripts)))
        self._prefix = f"bench-{uuid.uuid4().hex[:12]}"
        self._opened = self._answered = self._failed = 0
        self._samples = Samples()
        self._start = time.perf_counter() + load.warm_up
        self._end = self._start + load.seconds

    async def measure(self) -> Samples:
        sessions, rate = self._load.sessions or 0, self._load.rate
        await asyncio.gather(
            self._tick(), *(self._converse() for _ in range(sessions)), *([self._arrive(rate)] if rate else [])
        )
        return self._samples

    async def delete_sessions(self) -> None:
        numbers = iter(range(self._opened))
        self._samples.undeleted = self._opened

        async def delete() -> None:
            for number in numbers:
                with contextlib.suppress(ClientError):
                    await self._caller.delete(f"{self._prefix}-{number}")
                    self._samples.undeleted -= 1

        await asyncio.gather(*(delete() for _ in range(_DELETES_AT_ONCE)))

    def _new_dialogue(self) -> deque[Utterance]:
        session_id = f"{self._prefix}-{self._opened}"
        self._opened += 1
        return deque(Utterance(session_id, index, *said) for index, said in enumerate(next(self._scripts)))

    async def _converse(self) -> None:
        dialogue: deque[Utterance] = deque()
        while (now := time.perf_counter()) < self._end:
            dialogue = dialogue or self._new_dialogue()
            if not await self._send(dialogue, now):
                await asyncio.sleep(_PAUSE_AFTER_FAILURE)

    async def _arrive(self, rate: float) -> None:
        """Each arrival takes the dialogue that has been idle longest, or opens one, so none waits for a reply."""
        idle: deque[deque[Utterance]] = deque()
        in_flight: set[asyncio.Task[None]] = set()

        async def send(dialogue: deque[Utterance], due: float) -> None:
            await self._send(dialogue, due)
            if dialogue:
                idle.append(dialogue)

        due = self._start - self._load.warm_up
        while (due := due + self._random.expovariate(rate)) < self._end:
            await asyncio.sleep(0)
            while (now := time.perf_counter()) < due < self._end:
                await asyncio.sleep(min(due - now, _TICK_SECONDS))
            if due >= self._end:
                break
            if len(in_flight) < MAX_IN_FLIGHT:
                in_flight.add(task := asyncio.create_task(send(idle.popleft() if idle else self._new_dialogue(), due)))
                task.add_done_callback(in_flight.discard)
            elif due >= self._start:
                self._samples.errors["NOT_SENT"] += 1
        await asyncio.gather(*in_flight)

    async def _send(self, dialogue: deque[Utterance], due: float) -> bool:
        """Latency counts from `due`, so a stall on either side shows. A failed turn ends its dialogue."""
        samples, measured = self._samples, due >= self._start
        try:
            batch_size = await self._caller.track(dialogue.popleft())
        except ClientError as error:
            dialogue.clear()
            self._failed += 1
            if measured:
                samples.errors[error.status] += 1
                if isinstance(error, DeadlineExceededError):
                    samples.latencies.append(time.perf_counter() - due)
            return False
        now = time.perf_counter()
        self._answered += 1
        samples.completed += self._start <= now < self._end
        if measured:
            samples.answered += 1
            samples.latencies.append(now - due)
            samples.batch_sizes[batch_size] += 1
        return True

    async def _tick(self) -> None:
        cpu_before = time.process_time()
        while (now := time.perf_counter()) < self._end:
            if self._on_tick(self._answered, self._failed):
                self._end = now
            pause = min(_TICK_SECONDS, (self._start if now < self._start else self._end) - now)
            await asyncio.sleep(pause)
            if now < self._start:
                cpu_before = time.process_time()
            else:
                self._samples.delays.append(time.perf_counter() - now - pause)
        self._samples.cpu_seconds = time.process_time() - cpu_before
