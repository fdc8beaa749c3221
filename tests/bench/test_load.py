"""The generator's own arithmetic, against a caller whose delays are known."""

import asyncio
import time
from collections import Counter, defaultdict

import pytest

from beliefd.bench.load import Load, LoadRun, Samples
from beliefd.bench.report import summarise
from beliefd.bench.sweep import sweep
from beliefd.client import OverloadedError
from beliefd.errors import BeliefdError

SCRIPTS = [[("", "one"), ("a", "two"), ("b", "three")], [("", "only")]]


class Recorder:
    def __init__(self, on_turn=lambda count: None):
        self.heard, self.deleted, self.busy, self.most_at_once = defaultdict(list), set(), set(), 0
        self._on_turn, self._count = on_turn, 0

    async def track(self, turn):
        assert turn.session_id not in self.busy
        assert turn.turn_index == len(self.heard[turn.session_id])
        self.heard[turn.session_id].append((turn.system, turn.user))
        self._count += 1
        self._on_turn(self._count)
        self.busy.add(turn.session_id)
        self.most_at_once = max(self.most_at_once, len(self.busy))
        await asyncio.sleep(0.005)
        self.busy.remove(turn.session_id)
        return 1

    async def delete(self, session_id):
        self.deleted.add(session_id)


async def run(caller, **load):
    running = LoadRun(caller, SCRIPTS, Load(**{"seconds": 0.5, "warm_up": 0} | load), lambda *_: False)
    samples = await running.measure()
    await running.delete_sessions()
    return samples


@pytest.mark.parametrize("load", [{"sessions": 3}, {"rate": 200}])
async def test_dialogues_go_whole_and_in_order_and_are_deleted(load):
    samples = await run(caller := Recorder(), **load)
    assert SCRIPTS[0] in caller.heard.values()
    assert all(any(script[: len(heard)] == heard for script in SCRIPTS) for heard in caller.heard.values())
    assert (caller.deleted, samples.undeleted) == (set(caller.heard), 0)
    assert caller.most_at_once == load.get("sessions", caller.most_at_once)


async def test_a_stall_counts_against_every_turn_that_fell_due_in_it():
    samples = await run(Recorder(lambda count: count == 1 and time.sleep(0.4)), rate=200)
    assert 70 < samples.answered < 130  # the seed's own arrivals, however slow the machine is
    assert sum(latency > 0.1 for latency in samples.latencies) > 40
    assert "client was a bottleneck" in summarise(Load(rate=200, seconds=0.5, warm_up=0), [samples]).warnings[0]


async def test_the_warm_up_is_left_out_and_failures_are_counted_by_status():
    def refuse_all(count):
        error = OverloadedError("full")
        error.status = "RESOURCE_EXHAUSTED"
        raise error

    samples = await run(caller := Recorder(refuse_all), rate=200, warm_up=0.5)
    assert 0.3 < samples.errors["RESOURCE_EXHAUSTED"] / len(caller.heard) < 0.7
    assert samples.latencies == []


def test_figures_add_up_over_processes():
    first = Samples([n / 1000 for n in range(1, 51)], Counter(UNAVAILABLE=1), 50, Counter({1: 2, 0: 9}), 40, 0.2)
    second = Samples([n / 1000 for n in range(51, 101)], Counter(UNAVAILABLE=2), 50, Counter({8: 16}), 50, 1.9)
    report = summarise(Load(sessions=2, seconds=2, warm_up=0), [first, second])
    assert (report.turns, report.turns_per_second, report.errors) == (100, 45, {"UNAVAILABLE": 3})
    assert (report.latency_ms.p50, report.latency_ms.p95, report.latency_ms.p99, report.latency_ms.max) == (
        50,
        95,
        99,
        100,
    )
    assert report.mean_batch_size == 18 / 4
    assert "95% of a core" in report.warnings[0]
    assert report.misses(None, None) == []
    assert report.misses(98, 46) == ["p99 is 99 ms, over 98", "45 turns a second is under 46", "3 turns failed"]


@pytest.mark.parametrize(("knee", "bound", "lowest"), [(70, 50, 66), (250, 50, 237), (70, 5, None)])
def test_a_sweep_closes_in_on_the_highest_rate_within_the_bound(knee, bound, lowest):
    def measure(load):
        count = round(load.rate or 100)
        return summarise(load, [Samples([0.01 if count <= knee else 1] * count, answered=count, completed=count)])

    found = sweep(measure, Load(sessions=32, seconds=1, warm_up=0), bound)
    assert found is None if lowest is None else lowest <= found <= knee + 0.5


def test_a_sweep_stops_when_the_server_has_gone():
    def measure(load):
        return summarise(load, [Samples(errors=Counter(UNAVAILABLE=9)) if load.rate else Samples([0.1], completed=9)])

    with pytest.raises(BeliefdError, match="unavailable at 9 turns a second"):
        sweep(measure, Load(sessions=32, seconds=1, warm_up=0), 50)
