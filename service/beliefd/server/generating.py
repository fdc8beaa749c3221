"""The two generators, loaded on first use and run on a thread of their own."""

import asyncio
import functools
import logging
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from beliefd.dialogue.belief_span import BeliefSpan
from beliefd.dialogue.schema import service_of
from beliefd.errors import BeliefdError
from beliefd.server.errors import Reason, RequestError
from beliefd.server.requests import DEFAULT_ROWS
from beliefd.tables import LookupResult, Tables
from beliefd.tables.cells import cell_text
from beliefd.tracker.bundle import check_kind, read_manifest

if TYPE_CHECKING:
    from beliefd.replies.realizer import Realizer
    from beliefd.replies.sequicity import Responder, Row

log = logging.getLogger(__name__)

MAX_WAITING = 64
_Result = TypeVar("_Result")


class Response(NamedTuple):
    text: str
    span: BeliefSpan
    lookup: LookupResult


class Generators:
    """Use `realizer` and `responder` only within `run`."""

    def __init__(self, generator: Path, responder: Path) -> None:
        # A wrong path should stop the start, not the first caller.
        for bundle, kind in ((generator, "sclstm"), (responder, "sequicity")):
            check_kind(bundle, read_manifest(bundle), [kind])
        self._generator, self._responder = generator, responder
        self._thread = ThreadPoolExecutor(1, "generator")
        self._waiting = 0

    async def run(self, work: Callable[[], _Result]) -> _Result:
        if self._waiting >= MAX_WAITING:
            raise RequestError(Reason.QUEUE_FULL, "the server has too many replies to write; retry shortly")
        self._waiting += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, work)
        finally:
            self._waiting -= 1

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    @functools.cached_property
    def realizer(self) -> "Realizer":
        from beliefd.replies.loading import load_realizer

        return _loaded(load_realizer, self._generator)

    @functools.cached_property
    def responder(self) -> "Responder":
        from beliefd.replies.loading import load_responder

        return _loaded(load_responder, self._responder)

    def respond(self, tables: Tables, span: BeliefSpan, system: str, user: str) -> Response:
        from beliefd.replies.sequicity import Belief

        settings = self.responder.settings
        if (table := tables.by_service.get(service := settings.service)) is None:
            raise RequestError(Reason.GENERATOR_UNAVAILABLE, f"replies need a table for {service}; see --tables")
        own = {f"{service}-{slot}": slot for slot in settings.values}
        asked = [slot.partition("-")[2] for slot in span.requested if service_of(slot) == service]
        before = Belief({own[slot]: value for slot, value in span.values.items() if slot in own}, asked)

        def state_with(values: Mapping[str, str]) -> dict[str, str]:
            same = {slot: value.lower() for slot, value in before.values.items()} == {
                s: v.lower() for s, v in values.items()
            }
            kept = {s: v for s, v in span.values.items() if s not in own and (same or s not in table.names)}
            return kept | {f"{service}-{slot}": value for slot, value in values.items()}

        def find_rows(values: Mapping[str, str]) -> tuple[int, Sequence["Row"]]:
            found = tables.lookup_state(service, state_with(values), span.excluded, (), DEFAULT_ROWS)
            columns = {column.slot.short_name: column for column in table.columns.values()}
            cells = ({slot: cell_text(column.cell(row)) for slot, column in columns.items()} for row in found.rows)
            return found.total, [
                {s: text for s, text in row.items() if text and s in settings.requestable} for row in cells
            ]

        text, belief = self.responder.respond(before, system, user, find_rows)
        after = BeliefSpan(state_with(belief.values), span.excluded, [f"{service}-{slot}" for slot in belief.requested])
        requested = [slot for slot in after.requested if slot in table.slots]
        return Response(
            text, after, tables.lookup_state(service, after.values, after.excluded, requested, DEFAULT_ROWS)
        )


def _loaded(load: Callable[[Path], _Result], bundle: Path) -> _Result:
    try:
        return load(bundle)
    except BeliefdError as error:
        log.error("%s", error)
        raise RequestError(
            Reason.GENERATOR_UNAVAILABLE, "the generator cannot be loaded; the server's log says why"
        ) from error
