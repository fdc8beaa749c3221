"""The root of every error that is the user's to fix."""


class BeliefdError(Exception):
    """Its message names the cause and the remedy; the command line prints it without a traceback."""
