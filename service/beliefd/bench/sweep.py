"""Find the highest rate that a server sustains within a latency bound."""

import dataclasses
from collections.abc import Callable

from beliefd.bench.load import Load
from beliefd.bench.report import Report
from beliefd.errors import BeliefdError

_PRECISION = 0.05
_MOST_STEPS = 8
_KEPT_UP = 0.95  # of the turns that fell due; with fewer answered, a queue is growing


def sweep(measure: Callable[[Load], Report], first: Load, max_p99_ms: float) -> float | None:
    """Starts from the throughput of the load `first`, then bisects in open loop. None if no rate passes.

    The result is a rate that passed, so the true limit is at least that.
    """
    passed, failed = 0.0, None
    rate = measure(first).turns_per_second
    for _ in range(_MOST_STEPS if rate else 0):
        report = measure(dataclasses.replace(first, sessions=None, rate=rate))
        if "UNAVAILABLE" in report.errors:
            raise BeliefdError(f"the server was unavailable at {rate:g} turns a second, so the sweep cannot go on")
        if report.misses(max_p99_ms, _KEPT_UP * report.turns / report.seconds):
            failed = rate
        else:
            passed = rate
        if failed and failed - passed <= _PRECISION * failed:
            break
        rate = float(f"{(passed + failed) / 2 if failed else 2 * rate:.4g}")
    return passed or None
