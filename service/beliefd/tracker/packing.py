"""Token sequences laid end to end, so that the encoder does no work on padding."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]


def pack(token_ids: Sequence[Sequence[int]], first_segment_lengths: Sequence[int]) -> Arrays:
    """The encoder's inputs, for B turns of T tokens in all and at most L each.

    token_ids, positions, segments, turn_of_token: [T]
    rows: [B, L], each turn's tokens as indices into T
    real: [B, L], the tokens that attention may read; false where `rows` only pads
    """
    lengths = np.array([len(ids) for ids in token_ids])
    columns = np.arange(lengths.max())
    real = columns < lengths[:, None]
    turn_of_token, positions = np.nonzero(real)
    return {
        "token_ids": np.fromiter(chain.from_iterable(token_ids), np.int64, len(positions)),
        "positions": np.ascontiguousarray(positions),
        "segments": (positions >= np.asarray(first_segment_lengths)[turn_of_token]).astype(np.int64),
        "turn_of_token": np.ascontiguousarray(turn_of_token),
        "rows": ((np.cumsum(lengths) - lengths)[:, None] + columns) * real,
        "real": real,
    }
