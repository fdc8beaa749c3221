"""The `beliefd` command, one module for each subcommand."""
