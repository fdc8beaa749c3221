"""Measure a running server's accuracy, through Track, on a corpus or a file of cases."""
