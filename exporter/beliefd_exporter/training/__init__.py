"""From corpora to a trained checkpoint."""
