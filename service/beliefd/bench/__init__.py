"""The load generator behind `beliefd bench`, which the scripts in benchmarks/ use too."""
