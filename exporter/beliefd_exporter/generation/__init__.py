"""Generated, fully labelled dialogues of the kinds that the corpora lack."""

from beliefd_exporter.generation.town import Town, invent_town

__all__ = ["Town", "invent_town"]
