"""`beliefd serve`: run the gRPC server."""

import logging
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from beliefd.bundled import DEFAULT_MODEL
from beliefd.server.limits import Limits

_INT32 = 2**31 - 1


class Device(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"


def _option(panel: str, variable: str, text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, envvar=f"BELIEFD_{variable}", help=text, rich_help_panel=panel, **settings)


def _limit(variable: str, text: str) -> Any:
    return _option("Limits", variable, text, min=1, max=_INT32, metavar="N")


def command(
    host: Annotated[str, _option("Network", "HOST", "Address to listen on.")] = "127.0.0.1",
    # Kubernetes sets BELIEFD_PORT itself, for a Service named beliefd.
    port: Annotated[int, _option("Network", "GRPC_PORT", "Port; 0 picks a free one.", min=0, max=65535)] = 50051,
    health_port: Annotated[
        int | None,
        _option("Network", "HEALTH_PORT", "Serve health here too, without TLS.", min=0, max=65535, show_default="off"),
    ] = None,
    drain_delay: Annotated[
        float, _option("Network", "DRAIN_DELAY", "Seconds to go on serving after SIGTERM, while not ready.", min=0)
    ] = 0.0,
    drain_timeout: Annotated[
        float, _option("Network", "DRAIN_TIMEOUT", "Seconds that calls in hand then get to finish.", min=0)
    ] = 20.0,
    model: Annotated[Path, _option("Model", "MODEL", "Model bundle.", show_default="the built-in one")] = DEFAULT_MODEL,
    device: Annotated[Device, _option("Model", "DEVICE", "Where the model runs.")] = Device.AUTO,
    threads: Annotated[
        int | None,
        _option("Model", "THREADS", "CPU threads for the model.", min=1, max=1024, show_default="one a core"),
    ] = None,
    tables: Annotated[
        Path | None, _option("Tables", "TABLES", "Folder of tables, or a SQLite file.", show_default="sample tables")
    ] = None,
    table_rules: Annotated[
        Path | None,
        _option("Tables", "TABLE_RULES", "File of slot-to-column rules.", show_default="the one with the tables"),
    ] = None,
    watch: Annotated[
        bool,
        _option("Tables", "WATCH", "Reload the tables when they change, as on SIGHUP.", "--watch", show_default="off"),
    ] = False,
    store: Annotated[
        str | None,
        _option(
            "Sessions",
            "STORE",
            "sqlite:///FILE, redis://HOST:PORT/DB or rediss://HOST:PORT/DB.",
            show_default="SQLite in your data folder",
        ),
    ] = None,
    session_ttl: Annotated[
        float,
        _option("Sessions", "SESSION_TTL", "Seconds a session lasts after its last write.", min=0.001, max=_INT32),
    ] = Limits.session_ttl_seconds,
    log_utterances: Annotated[
        bool, _option("Sessions", "LOG_UTTERANCES", "Log what is said.", "--log-utterances", show_default="off")
    ] = False,
    token_file: Annotated[
        Path | None,
        _option(
            "Access",
            "TOKEN_FILE",
            "Require a bearer token from this file: a TOKEN or TENANT:TOKEN on each line, read again on SIGHUP. "
            "BELIEFD_TOKENS can hold the same, separated by commas; BELIEFD_TOKEN holds one bare token.",
            show_default="none",
        ),
    ] = None,
    tls_cert: Annotated[
        Path | None, _option("Access", "TLS_CERT", "The server's PEM certificate chain.", show_default="no TLS")
    ] = None,
    tls_key: Annotated[Path | None, _option("Access", "TLS_KEY", "Its PEM private key.", show_default="none")] = None,
    tls_client_ca: Annotated[
        Path | None,
        _option("Access", "TLS_CLIENT_CA", "Require client certificates from this authority.", show_default="none"),
    ] = None,
    allow_unauthenticated: Annotated[
        bool,
        _option(
            "Access",
            "ALLOW_UNAUTHENTICATED",
            "Listen beyond loopback with neither tokens nor client certificates.",
            "--allow-unauthenticated",
            show_default="off",
        ),
    ] = False,
    max_batch: Annotated[int, _limit("MAX_BATCH", "Turns in one model run.")] = Limits.max_batch,
    max_queue: Annotated[int, _limit("MAX_QUEUE", "Turns in hand before more are refused.")] = Limits.max_queue,
    max_sessions: Annotated[int, _limit("MAX_SESSIONS", "Live sessions in the store.")] = Limits.max_sessions,
    history: Annotated[int, _limit("HISTORY", "Writes that a rewind or a retry can reach back.")] = Limits.history,
    max_id_bytes: Annotated[int, _limit("MAX_ID_BYTES", "Bytes in a session or request id.")] = Limits.max_id_bytes,
    max_utterance_chars: Annotated[
        int, _limit("MAX_UTTERANCE_CHARS", "Characters in an utterance.")
    ] = Limits.max_utterance_chars,
    max_rows: Annotated[int, _limit("MAX_ROWS", "Rows in one page of a lookup.")] = Limits.max_rows,
) -> None:
    """Serve the tracker over gRPC. Prints `listening on HOST:PORT` once it takes calls."""
    import asyncio

    from beliefd.server.errors import utterance_log
    from beliefd.server.run import Settings, serve

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("beliefd").setLevel(logging.INFO)
    if log_utterances:
        utterance_log.setLevel(logging.DEBUG)
    settings = Settings(
        host=host.strip("[]"),
        port=port,
        health_port=health_port,
        model=model,
        device=device.value,
        threads=threads,
        tables=tables,
        table_rules=table_rules,
        watch=watch,
        store=store,
        limits=Limits(
            max_id_bytes=max_id_bytes,
            max_utterance_chars=max_utterance_chars,
            max_rows=max_rows,
            session_ttl_seconds=session_ttl,
            history=history,
            max_sessions=max_sessions,
            max_queue=max_queue,
            max_batch=max_batch,
        ),
        token_file=token_file,
        tls_cert=tls_cert,
        tls_key=tls_key,
        tls_client_ca=tls_client_ca,
        allow_unauthenticated=allow_unauthenticated,
        drain_delay=drain_delay,
        drain_timeout=drain_timeout,
    )
    asyncio.run(serve(settings, lambda address: print(f"listening on {address}", flush=True)))
