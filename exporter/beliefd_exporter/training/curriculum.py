"""What each epoch is made of: the corpora, cleaned and varied, and freshly generated dialogues."""

import random
from collections.abc import Sequence
from pathlib import Path

from beliefd.corpora import Dialogue
from beliefd.dialogue.lexicon import Lexicon
from beliefd.tracker.matcher.layout import Layout
from beliefd.tracker.matcher.reading import Reader
from beliefd_exporter.generation import TODAY, generate_dialogues, invent_town
from beliefd_exporter.training.cleaning import cleaned_lessons
from beliefd_exporter.training.cues import Cues
from beliefd_exporter.training.examples import Example, play
from beliefd_exporter.training.lessons import Lesson, trusted_lessons
from beliefd_exporter.training.recipe import Recipe
from beliefd_exporter.training.swapping import Swappable
from beliefd_exporter.training.towns import Values, setting

MULTIWOZ_SCHEMA = Path(__file__).parent.parent / "data" / "multiwoz_schema.json"
MULTIWOZ_CUES = MULTIWOZ_SCHEMA.with_name("multiwoz_cues.toml")
# The share of table values that the model is not told of, for each setting in turn.
_HIDDEN_AT_HOME = (0, 0, 0, 0, 0, 0, 0, 0, 0, 0.3, 0.3, 1)
_HIDDEN_ELSEWHERE = (0, 0, 0.3, 0.6)
_GENERATED_TOGETHER = 25


def _is_idle(lesson: Lesson) -> bool:
    return not (lesson.changes or lesson.focus or lesson.requested)


class Curriculum:
    def __init__(
        self, recipe: Recipe, layout: Layout, reader: Reader, dialogues: Sequence[Dialogue], tables: Values
    ) -> None:
        self._recipe, self._layout, self._reader, self._tables = recipe, layout, reader, tables
        lexicon, cues, words = Lexicon(layout.schema, tables), Cues.read(MULTIWOZ_CUES), reader.common_words
        self._corpus = [
            Swappable(cleaned_lessons(dialogue, lexicon, cues, words, correct=recipe.clean_labels), lexicon, words)
            for dialogue in dialogues
        ]
        lessons = [lesson for dialogue in self._corpus for lesson in dialogue.lessons]
        corpus_turns = sum(recipe.idle_turn_share if _is_idle(lesson) else 1 for lesson in lessons)
        self.epoch_turns = int(corpus_turns * (1 + recipe.generated_share))

    def epoch(self, number: int) -> list[Example]:
        """`epoch_turns` shuffled examples, the same for the same seed and number."""
        recipe, schema = self._recipe, self._layout.schema
        rng = random.Random(f"{recipe.seed}:{number}")
        home = [setting(schema, self._tables, {}, hidden, rng) for hidden in _HIDDEN_AT_HOME]
        elsewhere = [
            setting(schema, invent_town(rng), self._tables, _HIDDEN_ELSEWHERE[town % len(_HIDDEN_ELSEWHERE)], rng)
            for town in range(recipe.invented_towns)
        ]
        examples: list[Example] = []
        for dialogue in self._corpus:
            swap = rng.random() < recipe.swapped_share
            place = rng.choice(elsewhere if swap else home)
            lessons = dialogue.swapped(place.values, rng) if swap else dialogue.lessons
            played = play(self._layout, self._reader, lessons, place.lexicon, TODAY, rng)
            examples += [one for one in played if not _is_idle(one.lesson) or rng.random() < recipe.idle_turn_share]
        while recipe.generated_share and len(examples) < self.epoch_turns:
            place = rng.choice(rng.choice((home, elsewhere, elsewhere)))
            for generated in generate_dialogues(schema, place.values, _GENERATED_TOGETHER, rng):
                examples += play(
                    self._layout, self._reader, trusted_lessons(schema, generated), place.lexicon, TODAY, rng
                )
        examples += rng.choices(examples, k=max(0, self.epoch_turns - len(examples)))
        rng.shuffle(examples)
        return examples[: self.epoch_turns]
