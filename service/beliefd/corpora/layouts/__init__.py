"""One module for each file layout: `MARKERS` are the globs that give it away, and `read` reads a split.

`read` returns nothing for a split that the corpus lacks.
"""
