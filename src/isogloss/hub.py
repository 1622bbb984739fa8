"""Transfers from the Hugging Face Hub that fail in one line."""

from collections.abc import Iterator
from contextlib import contextmanager

from isogloss.errors import UnreachableError, UserError, first_line


@contextmanager
def hub_transfer(name: str, *, fix: str = "try again online") -> Iterator[None]:
    """Silence the client's warning at each retry, and raise an `UnreachableError` for whatever goes wrong."""
    from huggingface_hub import logging

    level = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # the client passes on the errors of each of its transports
        if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError | TimeoutError):
            raise  # this machine's, such as a full disk
        raise UnreachableError(f"{name} could not be fetched from the Hub ({first_line(error)}); {fix}") from error
    finally:
        logging.set_verbosity(level)
