"""The error that users are meant to read."""


class InputError(Exception):
    """A file or setting is wrong. The message names it and the remedy, and is shown without a traceback."""
