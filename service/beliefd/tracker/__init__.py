"""From a bundle and a turn of text to the next belief state."""
