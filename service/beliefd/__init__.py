"""A dialogue-state-tracking service."""
