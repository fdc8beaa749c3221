"""The contestants of compare.py."""
