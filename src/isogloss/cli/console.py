"""The library's log, on a terminal."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from isogloss.distributed import is_first_process


def say(message: str) -> None:
    """Print above any progress bar, once for all ranks. A reader that leaves, as `head` does, stops no work."""
    if is_first_process():
        try:
            tqdm.write(message, file=sys.stdout)
            sys.stdout.flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class _Console(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno < logging.WARNING:
            say(record.getMessage())
        elif is_first_process():
            tqdm.write(f"warning: {record.getMessage()}", file=sys.stderr)


@contextmanager
def log_to_console() -> Iterator[None]:
    logger, handler = logging.getLogger("isogloss"), _Console()
    level, propagate = logger.level, logger.propagate
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagate
