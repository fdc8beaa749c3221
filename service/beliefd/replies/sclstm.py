"""The semantically conditioned LSTM (Wen et al. 2015): over-generates sentences for an act, and ranks them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from beliefd.dialogue.acts import NO, REQUESTED, YES, DialogueAct
from beliefd.replies.english import ENGLISH
from beliefd.replies.search import END, Rules, Sentence, Vocabulary, beam_search
from beliefd.replies.words import slot_errors
from beliefd.tracker.packing import Arrays

KIND = "sclstm"
_BEAM_WIDTH = 10
_ENOUGH, _TOO_MANY = 8, 40  # sentences without a slot error, and of any kind
_LENGTH_POWER = 1.25  # above 1, since people are wordier than the likeliest sentence
_MARGIN = 1.0  # in log-probability, by which a sentence must suit its act better than a rival


class ScLstmSettings(msgspec.Struct, frozen=True):
    words: tuple[str, ...]
    act_types: tuple[str, ...]
    features: tuple[str, ...]  # as in `DialogueAct.features`
    seen: dict[str, dict[str, tuple[str, ...]]]  # by domain and act type, its features; "" is an act without slots
    width: int


class Candidate(NamedTuple):
    words: list[str]
    fluency: float
    missed: list[str]  # the keys of the slots that it leaves out, repeats or gets the wrong way round


def conditioning(settings: ScLstmSettings, acts: Sequence[DialogueAct], domains: Sequence[str]) -> Arrays:
    """context [B, act types + domains] stays as it is; pending [B, features] is used up as the slots are said."""
    context = np.zeros((len(acts), len(settings.act_types) + len(settings.seen)), np.float32)
    pending = np.zeros((len(acts), len(settings.features)), np.float32)
    for row, (act, domain) in enumerate(zip(acts, domains, strict=True)):
        context[row, [settings.act_types.index(act.type), len(settings.act_types) + [*settings.seen].index(domain)]] = 1
        pending[row, [settings.features.index(each) for each in act.features() if each in settings.features]] = 1
    return {"context": context, "pending": pending}


class ScLstm:
    """`run` takes one step of the network."""

    def __init__(self, settings: ScLstmSettings, run: Callable[[Arrays], Arrays]) -> None:
        self.settings, self._run = settings, run
        self.vocabulary = Vocabulary(settings.words)

    def candidates(self, act: DialogueAct, domain: str, rules: Rules) -> list[Candidate]:
        """The best first: by fewest slots missed, then by fluency."""
        errors: dict[Sentence, list[str]] = {}

        def enough(sentence: Sentence) -> bool:
            errors[sentence] = list(slot_errors(self.vocabulary.decode(sentence.ids), act).elements())
            return sum(not missed for missed in errors.values()) >= _ENOUGH or len(errors) >= _TOO_MANY

        sentences = beam_search(self._step, self._start([act], domain), rules, _BEAM_WIDTH, enough)
        sentences.sort(key=lambda one: (len(errors[one]), -one.log_probability / (len(one.ids) + 1) ** _LENGTH_POWER))
        del sentences[_ENOUGH:]
        found = [
            Candidate(self.vocabulary.decode(sentence.ids), sentence.fluency, errors[sentence] or doubtful)
            for sentence, doubtful in zip(sentences, self._doubtful_slots(sentences, act, domain), strict=True)
        ]
        return sorted(found, key=lambda candidate: len(candidate.missed))

    def _doubtful_slots(self, sentences: Sequence[Sentence], act: DialogueAct, domain: str) -> list[list[str]]:
        """Counting cannot tell "allows dogs" from "allows no dogs", or see that "any price" is missing. The network
        can: it finds such a sentence about as likely for the act with that slot reversed or left out."""
        rivals = []
        for at, item in enumerate(act.items):
            if not item.literal:
                yes_or_no = item.key in ENGLISH.keywords and item.value != REQUESTED
                instead = [item._replace(value=NO if item.value == YES else YES)] if yes_or_no else []
                rivals.append((item.key, act._replace(items=(*act.items[:at], *instead, *act.items[at + 1 :]))))
        if not rivals or not sentences:
            return [[] for _ in sentences]
        state = self._start([rival for _ in sentences for _, rival in rivals], domain)
        likelihoods = self._log_probabilities([one.ids for one in sentences for _ in rivals], state)
        return [
            [key for (key, _), theirs in zip(rivals, row, strict=True) if theirs > sentence.log_probability - _MARGIN]
            for sentence, row in zip(sentences, likelihoods.reshape(len(sentences), -1), strict=True)
        ]

    def _log_probabilities(self, sentences: Sequence[Sequence[int]], state: Arrays) -> NDArray[Any]:
        lengths = np.array([len(ids) for ids in sentences])
        words = np.full((len(sentences), lengths.max() + 2), END)
        for row, ids in zip(words, sentences, strict=True):
            row[1 : 1 + len(ids)] = ids
        totals = np.zeros(len(sentences))
        for at in range(words.shape[1] - 1):
            log_probabilities, state = self._step(np.ascontiguousarray(words[:, at]), state)
            totals += log_probabilities[np.arange(len(words)), words[:, at + 1]] * (at <= lengths)
        return totals

    def _start(self, acts: Sequence[DialogueAct], domain: str) -> Arrays:
        blank = np.zeros((len(acts), self.settings.width), np.float32)
        return conditioning(self.settings, acts, [domain] * len(acts)) | {"hidden": blank, "cell": blank}

    def _step(self, words: NDArray[Any], state: Arrays) -> tuple[NDArray[Any], Arrays]:
        outputs = self._run(state | {"words": words})
        carried = {name: outputs[f"next_{name}"] for name in ("pending", "hidden", "cell")}
        return outputs["log_probabilities"], state | carried
