"""What a session store offers: a head and named fields under one key, changed together or not at all."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import msgspec

from beliefd.errors import BeliefdError


class StoreUnavailableError(BeliefdError):
    """The store cannot be reached or written. A write that raised this may still have been applied."""


class StoreSettingsError(StoreUnavailableError):
    """Waiting will not help: the address, the credentials or the file is wrong."""


class DamagedSessionError(BeliefdError):
    def __init__(self, cause: str, remedy: str = "delete it") -> None:
        super().__init__(f"the stored session is damaged ({cause}); {remedy}, or restore the store from a backup")


class TooManySessionsError(BeliefdError):
    def __init__(self, limit: int) -> None:
        super().__init__(f"the store holds its limit of {limit} sessions; delete some, or raise --max-sessions")


class ConflictError(Exception):
    """The session changed since it was read, and nothing was written. Read it again."""


class Stored(msgspec.Struct, frozen=True):
    tag: bytes  # random for each write, so that a session deleted and made again never looks unchanged
    head: bytes
    fields: dict[str, bytes]  # those that were asked for and exist


class Write(msgspec.Struct, frozen=True):
    key: bytes
    expected_tag: bytes | None  # None: the session must not exist
    tag: bytes
    head: bytes
    put: Mapping[str, bytes]
    remove: Sequence[str] = ()  # none of them is in `put`


class Store(Protocol):
    """A session expires `ttl_seconds` after its last write. Any method may raise StoreUnavailableError."""

    description: str  # safe to log
    ttl_seconds: float

    async def read(self, key: bytes, field: str | None = None) -> Stored | None: ...

    async def read_all(self, key: bytes) -> Stored | None: ...

    async def write(self, write: Write) -> None:
        """Return once it is stored. Raises ConflictError or TooManySessionsError."""
        ...

    async def delete(self, key: bytes, expected_tag: bytes | None = None) -> None:
        """Given a tag, raises ConflictError unless the session has it."""
        ...

    async def maintain(self) -> None:
        """Free the space of expired sessions, and raise unless the store can be written. Call it often."""
        ...

    async def count(self) -> int:
        """Of all sessions, including any that have expired since `maintain`."""
        ...

    async def close(self) -> None: ...
