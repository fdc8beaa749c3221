"""The life of a server process: start, serve, reload on SIGHUP, drain on SIGTERM."""

import asyncio
import contextlib
import gc
import logging
import os
import signal
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import grpc
from grpc_health.v1 import health, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from beliefd.bundled import SAMPLE_TABLES
from beliefd.dialogue.schema import Schema
from beliefd.errors import BeliefdError
from beliefd.server import listening
from beliefd.server.access import Tokens, tls_credentials
from beliefd.server.catalog import CatalogSource
from beliefd.server.engine import Engine
from beliefd.server.health import TRACKER, Health
from beliefd.server.limits import Limits
from beliefd.server.servicer import TrackerServicer
from beliefd.sessions.opening import open_store
from beliefd.sessions.store import StoreSettingsError
from beliefd.tracker.loading import load_tracker
from beliefd.v1 import tracker_pb2_grpc

log = logging.getLogger(__name__)

_FLUSH_SECONDS = 1.0  # for the last replies to leave; only calls that never end, like a health watch, use it all


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The flags of `beliefd serve`."""

    host: str
    port: int
    health_port: int | None
    model: Path
    device: str
    threads: int | None
    tables: Path | None
    table_rules: Path | None
    watch: bool
    store: str | None
    limits: Limits
    token_file: Path | None
    tls_cert: Path | None
    tls_key: Path | None
    tls_client_ca: Path | None
    allow_unauthenticated: bool
    drain_delay: float
    drain_timeout: float


async def serve(settings: Settings, announce: Callable[[str], None]) -> None:
    """Serve until SIGTERM or SIGINT. `announce` gets the address, once it is listening."""
    loop = asyncio.get_running_loop()
    stop, hangup = asyncio.Event(), asyncio.Event()
    # Set first, so that a signal during a long load is kept for afterwards.
    for number, event in ((signal.SIGTERM, stop), (signal.SIGHUP, hangup)):
        loop.add_signal_handler(number, event.set)

    tokens = Tokens(settings.token_file, os.environ)
    credentials = tls_credentials(settings.tls_cert, settings.tls_key, settings.tls_client_ca)
    _check_network(settings, tokens)
    async with contextlib.AsyncExitStack() as cleanup:
        engine, source = await _start_engine(settings, cleanup)
        status = Health(engine)
        await status.check()
        await asyncio.sleep(0.001)  # the loop handles a signal from the load only once it has really waited
        if stop.is_set():
            return
        servicer = TrackerServicer(engine, tokens)
        if settings.health_port is not None:
            health_address = await _start_server(settings.host, settings.health_port, None, status, None, cleanup)
            log.info("health is served without TLS on %s", health_address)
        address = await _start_server(settings.host, settings.port, credentials, status, servicer, cleanup)
        loop.add_signal_handler(signal.SIGINT, stop.set)
        # What is loaded by now lives as long as the process, and would be walked at every full collection.
        gc.freeze()
        announce(address)

        async with asyncio.TaskGroup() as group:
            chores = [
                group.create_task(status.keep_checking()),
                group.create_task(source.keep_fresh(lambda new: setattr(engine, "catalog", new), settings.watch)),
                group.create_task(_reload_on(hangup, source, tokens)),
            ]
            await stop.wait()
            await _drain(settings, status, servicer)
            for chore in chores:
                chore.cancel()


def _check_network(settings: Settings, tokens: Tokens) -> None:
    if not listening.is_loopback(settings.host):
        if not (tokens.required or settings.tls_client_ca or settings.allow_unauthenticated):
            raise BeliefdError(
                f"on --host {settings.host} anyone who can reach the port could read and change sessions; "
                "set BELIEFD_TOKEN, --token-file or --tls-client-ca, or pass --allow-unauthenticated"
            )
        if tokens.required and not settings.tls_cert:
            log.warning("without --tls-cert, tokens cross the network as plain text")
    if settings.port and settings.port == settings.health_port:
        raise BeliefdError("--health-port must differ from --port, which serves health too")
    for flag, port in (("--port", settings.port), ("--health-port", settings.health_port)):
        if port is not None:
            listening.check_port(settings.host, port, flag)


def _choose_tables(given: Path | None, schema: Schema) -> tuple[Path | None, str]:
    if given:
        return given, f"from {given}"
    if any(table.stem in schema.services_by_name for table in SAMPLE_TABLES.iterdir()):
        return SAMPLE_TABLES, "sample tables of a made-up town; --tables loads your own"
    return None, "--tables loads your own"


async def _start_engine(settings: Settings, cleanup: contextlib.AsyncExitStack) -> tuple[Engine, CatalogSource]:
    limits = settings.limits
    store = open_store(settings.store, limits.session_ttl_seconds, limits.max_sessions)
    cleanup.push_async_callback(store.close)
    try:
        await store.read(b"")
    except StoreSettingsError:
        raise
    except BeliefdError:
        pass  # a store that is down may come up, so it only fails readiness

    tracker = load_tracker(settings.model, settings.device, settings.threads)
    tables, origin = _choose_tables(settings.tables, tracker.schema)
    source = CatalogSource(tables, tracker.schema, settings.table_rules)
    engine = Engine(tracker, source.load(), store, limits)
    cleanup.push_async_callback(engine.close)

    log.info("model %s (%s) on %s", engine.model.name, engine.model.precision, engine.model.provider)
    log.info("tables: %s (%s)", ", ".join(engine.catalog.tables.services) or "none", origin)
    log.info("sessions: %s", store.description)
    return engine, source


async def _start_server(
    host: str,
    port: int,
    credentials: grpc.ServerCredentials | None,
    status: Health,
    servicer: TrackerServicer | None,
    cleanup: contextlib.AsyncExitStack,
) -> str:
    server = listening.new_server()
    health_pb2_grpc.add_HealthServicer_to_server(status.servicer, server)
    if servicer:
        tracker_pb2_grpc.add_TrackerServicer_to_server(servicer, server)
        reflection.enable_server_reflection((TRACKER, health.SERVICE_NAME, reflection.SERVICE_NAME), server)
    port = listening.listen(server, host, port, credentials)
    await server.start()
    cleanup.push_async_callback(server.stop, _FLUSH_SECONDS)
    return listening.format_address(host, port)


async def _reload_on(hangup: asyncio.Event, source: CatalogSource, tokens: Tokens) -> None:
    while await hangup.wait():
        hangup.clear()
        try:
            tokens.reload()
        except BeliefdError as error:
            log.error("could not reload the tokens, so the old ones stay: %s", error)
        source.request_reload()


async def _drain(settings: Settings, status: Health, servicer: TrackerServicer) -> None:
    await status.start_draining()
    log.info("shutting down")
    await asyncio.sleep(settings.drain_delay)
    try:
        await asyncio.wait_for(servicer.drain(), settings.drain_timeout)
    except TimeoutError:
        log.warning("cancelling the calls still in hand after %g seconds", settings.drain_timeout)
