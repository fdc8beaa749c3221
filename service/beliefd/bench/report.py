"""A run's figures, from the samples of all its processes."""

import math
from collections import Counter
from collections.abc import Sequence

import msgspec

from beliefd.bench.load import Load, Samples

_BUSY_CORES = 0.85  # of one core, which is all that a Python process has
_LATE_SECONDS, _LATE_SHARE = 0.005, 0.25  # the generator's own delay matters past both this and this share of the p99


class Latency(msgspec.Struct, frozen=True):
    p50: float
    p95: float
    p99: float
    max: float


class Report(msgspec.Struct, frozen=True, kw_only=True):
    sessions: int | None
    rate: float | None
    seconds: float
    turns: int  # due in the measured time, and answered
    turns_per_second: float  # answered in the measured time
    latency_ms: Latency | None
    errors: dict[str, int]
    mean_batch_size: float | None
    client_cores: float
    warnings: list[str]

    @property
    def label(self) -> str:
        return f"{self.rate:.4g}/s" if self.rate else f"{self.sessions} session{'s' * (self.sessions != 1)}"

    def misses(self, max_p99_ms: float | None, min_throughput: float | None) -> list[str]:
        """With either bound, a failed turn is a miss too: refusals are quick, and would flatter the rest."""
        if not self.turns or not self.latency_ms:
            return ["no turn was answered"]
        missed = []
        if max_p99_ms is not None and self.latency_ms.p99 > max_p99_ms:
            missed.append(f"p99 is {self.latency_ms.p99:g} ms, over {max_p99_ms:g}")
        if min_throughput is not None and self.turns_per_second < min_throughput:
            missed.append(f"{self.turns_per_second:g} turns a second is under {min_throughput:g}")
        if self.errors and (max_p99_ms, min_throughput) != (None, None):
            missed.append(f"{sum(self.errors.values())} turns failed")
        return missed


def percentile(ordered: Sequence[float], share: float) -> float:
    """By nearest rank, so it is a time that some turn really took."""
    return ordered[max(0, math.ceil(share * len(ordered)) - 1)]


def summarise(load: Load, parts: Sequence[Samples]) -> Report:
    latencies = sorted(latency for part in parts for latency in part.latencies)
    shares = (0.5, 0.95, 0.99, 1) if latencies else ()
    figures = [round(1000 * percentile(latencies, share), 2) for share in shares]
    sizes = sum((part.batch_sizes for part in parts), Counter[int]())
    del sizes[0]
    # A batch of n is seen by n turns.
    batches = sum(turns / size for size, turns in sizes.items())
    return Report(
        sessions=load.sessions,
        rate=load.rate,
        seconds=load.seconds,
        turns=sum(part.answered for part in parts),
        turns_per_second=round(sum(part.completed for part in parts) / load.seconds, 2),
        latency_ms=Latency(*figures) if figures else None,
        errors=dict(sum((part.errors for part in parts), Counter[str]()).most_common()),
        mean_batch_size=round(sizes.total() / batches, 2) if batches else None,
        client_cores=round(sum(part.cpu_seconds for part in parts) / load.seconds, 3),
        warnings=_warnings(load, parts, percentile(latencies, 0.99) if latencies else 0),
    )


def _warnings(load: Load, parts: Sequence[Samples], p99: float) -> list[str]:
    warnings = []
    busiest = max(part.cpu_seconds for part in parts) / load.seconds
    late = max(percentile(sorted(part.delays) or [0], 0.99) for part in parts)
    if busiest > _BUSY_CORES or late > max(_LATE_SECONDS, _LATE_SHARE * p99):
        warnings.append(
            f"the client was a bottleneck: a process used {busiest:.0%} of a core and ran up to {1000 * late:.0f} ms "
            "late; raise --processes, or give it cores of its own"
        )
    if undeleted := sum(part.undeleted for part in parts):
        warnings.append(f"{undeleted} sessions could not be deleted, and are left to expire")
    return warnings
