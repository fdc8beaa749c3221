"""From a checkpoint to a bundle whose answers have been checked against it."""
