"""Dialogue corpora read into one type, and scoring against them."""
