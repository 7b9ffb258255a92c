"""The errors that callers are meant to catch."""


class InputError(ValueError):
    """A picture, mask or option that cannot be used. The message names it, the cause and the remedy."""


class OutputError(OSError):
    """A file could not be written, as on a full disk. No partial file is left behind."""


class SynthesisLimitError(Exception):
    """More of the hole would be invented than `max_synthesised` allows."""
