"""The two generators: their networks, training data and export."""
