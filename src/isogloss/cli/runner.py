"""Runs a command under Hydra, and turns whatever a user can fix into one line."""

import atexit
import gc
import os
import re
import signal
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from isogloss.errors import UserError, first_line

type Command = Callable[[dict[str, Any]], None]


def run(name: str, function: Command, *, usage: str, text_keys: Collection[str]) -> None:
    """Call `function` with conf/<name>.yaml and the command line's overrides, once for each job of a sweep."""
    if {"-h", "--help"} & set(sys.argv[1:]):
        print(usage.strip())
        return
    _spare_the_collector()
    with _one_line_errors(), _hydra_arguments(text_keys):
        _launch(name, function)


def _spare_the_collector() -> None:
    """The libraries make a million lasting objects. Going over them while loading and at exit would take seconds."""
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    atexit.register(_leave_uncollected)


def _leave_uncollected() -> None:
    """The last thing that runs. Extension modules report what is left to the system as leaks, so stderr ends here."""
    gc.freeze()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


@contextmanager
def _one_line_errors() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else first_line(error))
    except KeyboardInterrupt:
        _fail("interrupted", code=128 + signal.SIGINT)


def job_folder(out: str | Path) -> Path:
    """`out`, or in a sweep this job's numbered folder inside it."""
    from hydra.core.hydra_config import HydraConfig
    from hydra.types import RunMode

    hydra = HydraConfig.get()
    folder = Path(out).expanduser()
    return folder / str(hydra.job.num) if hydra.mode == RunMode.MULTIRUN else folder


def overridden_keys() -> list[str]:
    """The keys that the command line set."""
    from hydra.core.hydra_config import HydraConfig

    return [override.lstrip("+~").partition("=")[0] for override in HydraConfig.get().overrides.task]


def _fail(message: str, *, code: int = 1) -> None:
    print("error:", *message.splitlines(), file=sys.stderr)
    raise SystemExit(code)


@contextmanager
def _hydra_arguments(text_keys: Collection[str]) -> Iterator[None]:
    """Hydra reads sys.argv, and prints errors its own way unless told to raise them."""
    from isogloss.cli.overrides import to_hydra

    typed = sys.argv
    sys.argv = [typed[0], *to_hydra(typed[1:], text_keys)]
    os.environ["HYDRA_FULL_ERROR"] = "1"
    # Unwinding, unlike the default action, removes half-written files.
    handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        sys.argv = typed
        signal.signal(signal.SIGTERM, handler)


def _launch(name: str, function: Command) -> None:
    import hydra
    from hydra.errors import ConfigCompositionException
    from omegaconf import OmegaConf

    from isogloss.cli.console import log_to_console
    from isogloss.config import CONF, hydra_errors
    from isogloss.settings import known_keys, not_a_setting

    @hydra.main(config_path=str(CONF), config_name=name)
    def job(config: Any) -> None:
        with _one_line_errors(), log_to_console():  # an error that reached Hydra would get a second line
            with hydra_errors():
                plain: Any = OmegaConf.to_container(config, resolve=True)
            function(plain)

    with hydra_errors():
        try:
            job()
        except ConfigCompositionException as error:
            if unknown := re.match(r"Could not override '(.+?)'", str(error)):
                raise UserError(not_a_setting(unknown[1], known_keys(name))) from error
            raise
