"""The error that stands for bad input."""


class InputError(ValueError):
    """A file or setting cannot be used. The message names it, the cause and the remedy."""
