"""The error that users are meant to read."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


def missing_module(error: ModuleNotFoundError) -> str:
    return (
        f"error: {sys.executable} has no module {error.name!r}. Source the workspace, and "
        "activate the virtual environment in which ipca_ros's requirements.txt is installed."
    )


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


@contextmanager
def decoding(kind: str) -> Iterator[None]:
    """For a library that reads a file: whatever it raises on damage becomes an input error."""
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # a panic in Rust is no Exception
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(f"not {kind}, or damaged or cut short ({cause})") from error
