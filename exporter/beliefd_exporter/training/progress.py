"""A run's progress: a bar on a terminal, and a line a minute in a log."""

import datetime
import time
from collections import defaultdict
from collections.abc import Mapping
from typing import Self

from rich.console import Console
from rich.progress import Progress

_LINE_EVERY_S = 60


class TrainingProgress:
    def __init__(self, first_step: int, total_steps: int, batch_turns: float) -> None:
        self._console = Console(stderr=True, soft_wrap=True, highlight=False, markup=False)
        self._bar = Progress(console=self._console, disable=not self._console.is_terminal, speed_estimate_period=600)
        self._task = self._bar.add_task("training", total=total_steps, completed=first_step)
        self._first_step = self._step = first_step
        self._total_steps, self._batch_turns = total_steps, batch_turns
        self._started = self._said_at = time.monotonic()
        self._losses: defaultdict[str, list[float]] = defaultdict(list)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.stop()

    def say(self, line: str) -> None:
        self._console.print(line)

    def advance(self, losses: Mapping[str, float]) -> None:
        self._step += 1
        self._bar.advance(self._task)
        for name, loss in losses.items():
            self._losses[name].append(loss)
        now = time.monotonic()
        if self._step == self._first_step + 1 < self._total_steps:
            self._started = self._said_at = now  # the first step also prepares the epoch
        elif now - self._said_at >= _LINE_EVERY_S or self._step == self._total_steps:
            rate = max(self._step - self._first_step - 1, 1) / (now - self._started)
            left = datetime.timedelta(seconds=round((self._total_steps - self._step) / rate))
            means = " ".join(f"{name} {sum(seen) / len(seen):.3f}" for name, seen in self._losses.items())
            self.say(
                f"step {self._step}/{self._total_steps}, {rate * self._batch_turns:.0f} turns/s, {left} left; {means}"
            )
            self._said_at = now
            self._losses.clear()
