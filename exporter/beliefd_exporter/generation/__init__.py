"""Generated, fully labelled dialogues of the kinds that the corpora lack.

The wordings and their meaning are data, in `phrases/`. `grammar` describes the template language, and `commands`
what a template can do to a turn's labels.
"""

from beliefd_exporter.generation.dialogues import generate_dialogues
from beliefd_exporter.generation.town import Town, invent_town
from beliefd_exporter.generation.wording import TODAY

__all__ = ["TODAY", "Town", "generate_dialogues", "invent_town"]
