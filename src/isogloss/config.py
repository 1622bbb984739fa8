"""Hydra for the library: composing conf/, and building the components that `_target_` names."""

import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, cast

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException, InstantiationException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from isogloss.errors import UserError, first_line
from isogloss.nested import flatten

CONF = Path(__file__).parent / "conf"


def is_group(key: str) -> bool:
    """Whether `key` chooses a file in conf/, as `student` does."""
    return (CONF / key).is_dir()


def compose(name: str, choices: Mapping[str, str] | None = None) -> dict[str, Any]:
    """conf/<name>.yaml, with a file chosen from some of its groups. A caller's own Hydra is left as it was."""
    callers = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with hydra_errors(), hydra.initialize_config_dir(str(CONF)):
            config = hydra.compose(name, [f"{group}={choice}" for group, choice in (choices or {}).items()])
            return cast(dict[str, Any], OmegaConf.to_container(config, resolve=True))
    finally:
        GlobalHydra.instance().hydra = callers


@contextmanager
def hydra_errors() -> Iterator[None]:
    """Put Hydra's errors into one line."""
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        if options := getattr(error, "options", None):
            group, _, value = getattr(error, "missing_cfg_file", "").rpartition("/")
            raise UserError(f"{group}={value} is unknown; choose from {', '.join(options)}") from error
        if override := getattr(error, "override", None):
            fix = "put the value in quotes, as in key=\"'a b'\""
            raise UserError(f"{override.lstrip('+')} could not be read; {fix}") from error
        raise UserError(first_line(error)) from error


def targets_in(config: object) -> set[str]:
    """Every `_target_` at any depth.

    >>> sorted(targets_in({"loss": {"_target_": "a.B", "parts": [{"_target_": "c.D"}]}}))
    ['a.B', 'c.D']
    """
    if isinstance(config, Mapping):
        return ({str(config["_target_"])} if "_target_" in config else set()) | targets_in(list(config.values()))
    return set().union(*map(targets_in, config)) if isinstance(config, list | tuple) else set()


@cache
def shipped_targets() -> frozenset[str]:
    """The components that conf/ names. The rest of the package is not among them, as some of it writes files."""
    paths = [path for path in CONF.rglob("*.yaml") if b"_target_" in path.read_bytes()]
    return frozenset(targets_in([OmegaConf.to_container(OmegaConf.load(path)) for path in paths]))


def instantiate[T](config: Mapping[str, Any] | T, kind: type[T], *, key: str, trusted: Collection[str]) -> T:
    """The component at `key` of the settings: what its `_target_` builds, or an object that a caller has built.

    Only our own targets and the `trusted` ones run. Those are the ones that the user gave, and never ones that were
    read from a stored run. They are imported from Python's path, or else from the current folder.
    """
    if isinstance(config, kind):
        return config
    if not (isinstance(config, Mapping) and "_target_" in config):
        raise UserError(f"{key} names no class; give {key}._target_=your_module.YourClass")
    name = f"{key}._target_={config['_target_']}"
    if any("${" in str(value) for value in flatten(config).values()):  # Hydra would resolve it a second time
        raise UserError(f"{key} holds ${{...}} as text; give the value itself")
    if not targets_in(config) <= shipped_targets() and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        allowed = sorted({*shipped_targets(), *trusted})
        component = hydra.utils.instantiate(dict(config), _convert_="all", _execution_whitelist_=allowed)
    except UserError as error:
        raise UserError(f"{key}: {error}") from error
    except (InstantiationException, TypeError, ValueError) as error:  # Hydra lets a constructor's own errors through
        cause = first_line(error.__cause__ or error)
        raise UserError(f"{name} could not be built ({cause}); check its name and its keys") from error
    if not isinstance(component, kind):
        raise UserError(f"{name} is not a {kind.__name__}; name a subclass of {kind.__module__}.{kind.__name__}")
    return component
