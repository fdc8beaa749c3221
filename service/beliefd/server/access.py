"""Who may call: bearer tokens and their tenants, and TLS."""

import hashlib
import hmac
import re
import ssl
from collections.abc import Iterable, Mapping
from pathlib import Path

import grpc

from beliefd.errors import BeliefdError
from beliefd.server.errors import Reason, RequestError
from beliefd.server.requests import DEFAULT_TENANT

TOKEN_VARIABLES = ("BELIEFD_TOKEN", "BELIEFD_TOKENS")
_ENTRY = re.compile(r"(?:([\w.-]+)\s*:\s*)?([!-9;-~][!-~]*)")


class Tokens:
    """Entries are `TENANT:TOKEN`, or a bare token for the default tenant. With none, anyone may call."""

    def __init__(self, file: Path | None, environment: Mapping[str, str]) -> None:
        self._file = file
        self._from_environment = [
            (name, entry) for name in TOKEN_VARIABLES if name in environment for entry in environment[name].split(",")
        ]
        self.required = bool(file or self._from_environment)
        self._tenants: dict[bytes, str] = {}
        self.reload()

    def reload(self) -> None:
        """Read the file again. If this raises, the tokens stay as they were."""
        entries = list(self._from_environment)
        if self._file:
            lines = _read(self._file).decode("utf-8-sig", errors="replace").splitlines()
            entries += [(f"{self._file}, line {number}", line) for number, line in enumerate(lines, 1)]
        tenants: dict[bytes, str] = {}
        for place, entry in entries:
            if not (entry := entry.strip()) or entry.startswith("#"):
                continue
            if not (parts := _ENTRY.fullmatch(entry)) or entry.endswith(":"):
                raise BeliefdError(f"{place}: expected TOKEN or TENANT:TOKEN, with a token of ASCII and no spaces")
            tenant = parts[1] or DEFAULT_TENANT
            if tenants.setdefault(_fingerprint(parts[2]), tenant) != tenant:
                raise BeliefdError(f"{place}: two tenants have the same token; give each its own")
        # An empty secret is a mistake, and must not open the server to everyone.
        if self.required and not tenants:
            raise BeliefdError(f"{self._file or self._from_environment[0][0]} holds no token; add one")
        self._tenants = tenants

    def tenant(self, metadata: Iterable[tuple[str, str | bytes]]) -> str:
        header = next((value for name, value in metadata if name == "authorization"), "")
        scheme, _, token = str(header).partition(" ")
        offered = _fingerprint(token.strip())
        matches = [tenant for known, tenant in self._tenants.items() if hmac.compare_digest(known, offered)]
        if not matches or scheme.lower() != "bearer":
            raise RequestError(
                Reason.INVALID_TOKEN, "the token is missing or wrong; send the metadata 'authorization: Bearer TOKEN'"
            )
        return matches[0]


def tls_credentials(
    certificate: Path | None, key: Path | None, client_ca: Path | None
) -> grpc.ServerCredentials | None:
    if not (certificate or key or client_ca):
        return None
    if not (certificate and key):
        raise BeliefdError("TLS needs both --tls-cert and --tls-key")
    pair = (_read(key), _read(certificate))
    roots = _read(client_ca) if client_ca else None
    # gRPC would report bad files only as a failure to bind, or at each handshake.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate, key, password="")
    except ssl.SSLError:
        raise BeliefdError(f"{certificate} and {key} are not a PEM certificate and its unencrypted key") from None
    if client_ca:
        try:
            context.load_verify_locations(client_ca)
        except ssl.SSLError:
            raise BeliefdError(f"{client_ca} holds no PEM certificate; give the clients' authority") from None
    return grpc.ssl_server_credentials([pair], roots, require_client_auth=roots is not None)


def _fingerprint(token: str) -> bytes:
    """Of one length for every token, so that comparing them does not reveal a token's."""
    return hashlib.sha256(token.encode()).digest()


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise BeliefdError(f"cannot read {path}: {error.strerror}") from None
