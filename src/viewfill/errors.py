"""The errors that callers are meant to catch."""


class InputError(ValueError):
    """A picture, mask or option that cannot be used. The message names it, the cause and the remedy."""


class OutputError(OSError):
    """A file could not be written, as on a full disk. No partial file is left behind."""


class SynthesisLimitError(Exception):
    """More of the hole would be invented than `max_synthesised` allows."""


class ClusterLostError(ConnectionError):
    """A batch's scheduler went away in mid-run. What was finished is kept."""


def in_words(error: Exception) -> str:
    """What to tell a user in place of a traceback, in one or two lines."""
    if isinstance(error, InputError | OutputError | SynthesisLimitError | ClusterLostError):
        return str(error)
    if isinstance(error, MemoryError):
        return "Out of memory. Run less at once, or use smaller pictures."
    cause = " ".join(f"{type(error).__name__}: {error}".split()).rstrip(".")
    return f"{cause}.\nThis is unexpected. The same call from Python shows where it arose."
