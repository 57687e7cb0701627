"""The error that users are meant to read."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, message, setting or model cannot be used. The text names the cause."""


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Put the name of a file before the cause of any input or file-system error in the block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
    except OSError as error:
        raise InputError(f"{source}: {error.strerror or error}") from error
