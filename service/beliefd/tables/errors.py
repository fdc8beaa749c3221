"""What can be wrong with a table or with a question put to it."""

from beliefd.errors import BeliefdError


class TableError(BeliefdError):
    """A table or rules file that cannot be used. The message gives the file, the row and the cause."""


class QueryError(BeliefdError):
    """An unknown service or slot, or a value that the slot cannot hold."""


class PageTokenError(QueryError):
    """A page token that is damaged, or that belongs to another query or to replaced tables."""


def quote(text: object) -> str:
    """Someone else's text, made short and safe for a one-line message."""
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")
