"""Corpus BLEU-4 (Papineni et al. 2002), with several references and hypotheses for each item."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

Words = Sequence[str]
_ORDERS = (1, 2, 3, 4)


def _grams(words: Words) -> Counter[tuple[str, ...]]:
    return Counter(tuple(words[at : at + order]) for order in _ORDERS for at in range(len(words) - order + 1))


def corpus_bleu(items: Iterable[tuple[Sequence[Words], Iterable[Words]]]) -> float:
    """Each item is its hypotheses and its references."""
    matched, total = Counter[int](), Counter[int]()
    length = reference_length = 0
    for hypotheses, references in items:
        distinct = list(dict.fromkeys(map(tuple, references)))
        most: Counter[tuple[str, ...]] = Counter()
        for reference in distinct:
            most |= _grams(reference)
        for words in hypotheses:
            for gram, count in _grams(words).items():
                total[len(gram)] += count
                matched[len(gram)] += min(count, most[gram])
            length += len(words)
            reference_length += len(min(distinct, key=lambda reference: abs(len(reference) - len(words))))
    if not all(matched[order] for order in _ORDERS):
        return 0.0
    precision = sum(math.log(matched[order] / total[order]) for order in _ORDERS) / len(_ORDERS)
    return math.exp(precision + min(0, 1 - reference_length / length))
