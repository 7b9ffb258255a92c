"""The errors that callers are meant to catch."""


class InputError(ValueError):
    """A picture, mask or option that cannot be used. The message names it, the cause and the remedy."""
