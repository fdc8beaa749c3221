"""What benchmarks share: dialogues to send, and measures of a server process."""
