"""Typed settings. conf/ holds the defaults, and pydantic checks the values."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from isogloss.config import compose, is_group
from isogloss.errors import UserError, suggestion
from isogloss.nested import flatten, merged

_REQUIRED = "???"  # as Hydra writes it


def _switch(value: object) -> object:
    """Left as text, "false" would count as true."""
    return {"true": True, "false": False, "auto": "auto"}.get(value.lower(), value) if isinstance(value, str) else value


def _text(value: object) -> object:
    if value is False or value is True:
        raise ValueError(f"YAML reads a bare {'yes' if value else 'no'} as {value}, so put it in quotes")
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _several(value: object) -> object:
    return list(value) if isinstance(value, list | tuple) else [value]


def _path(value: object) -> object:
    return Path(value).expanduser() if isinstance(value, str | os.PathLike) and value != "" else value


type Switch = Annotated[bool, BeforeValidator(_switch)]
type AutoSwitch = Annotated[bool | Literal["auto"], BeforeValidator(_switch)]
type Text = Annotated[str, BeforeValidator(_text)]
"""A name, or a path that stays as it was typed, such as a model's."""
type UserPath = Annotated[Path, BeforeValidator(_path)]
type Several[T] = Annotated[list[T], BeforeValidator(_several)]
"""One value or a list of them."""
type Proportion = Annotated[float, Field(ge=0, le=1)]


class Settings(BaseModel):
    """A group of keys. It refuses unknown ones, and values of another type."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        """Like `model_validate`, with the first fault as a `UserError`."""
        try:
            return cls.model_validate(dict(values))
        except ValidationError as error:
            raise UserError(cls._explain(error, values)) from None

    @classmethod
    def _known_keys(cls) -> list[str]:
        return list(cls.model_fields)

    @classmethod
    def _explain(cls, error: ValidationError, values: Mapping[str, Any]) -> str:
        faults = [(_key(fault["loc"], values), fault) for fault in error.errors()]
        key, first = min(faults, key=lambda each: each[1]["type"] != "extra_forbidden")
        if isinstance(cause := first.get("ctx", {}).get("error"), UserError):
            return str(cause)
        if first["type"] == "extra_forbidden":
            return not_a_setting(key, cls._known_keys())
        if first["type"] == "missing":
            return f"{'.'.join(map(str, first['loc']))}= must be given; see --help"
        # Each member of a union has a fault of its own.
        wanted = dict.fromkeys(_wanted(fault["msg"]) for its_key, fault in faults if its_key == key)
        return f"{key}={first['input']} is not valid; " + (str(cause) if cause else f"it must be {' or '.join(wanted)}")


class JobSettings(Settings):
    """All the keys of one command."""

    config_name: ClassVar[str]
    """Its defaults are in conf/<config_name>.yaml."""

    given: frozenset[str] = Field(frozenset(), exclude=True, repr=False)
    """The keys that the user set, by their full names."""

    @classmethod
    def from_config(cls, config: Mapping[str, Any], given: Collection[str] = ()) -> Self:
        """From a composed config."""
        if missing := [f"{key}=" for key, value in flatten(config).items() if _is_required(value)]:
            raise UserError(f"{' and '.join(sorted(missing))} must be given; see --help")
        return cls.checked({**config, "given": frozenset(given)})

    @classmethod
    def from_keys(cls, **keys: Any) -> Self:
        """The defaults, with `keys` over them as on a command line.

        A group's key takes the name of a preset, as in `student="xlmr"`. A nested key is a dict, as in
        `trainer={"max_steps": 60}`, or has its full name, as in `**{"trainer.max_steps": 60}`.
        """
        choices = {key: value for key, value in keys.items() if isinstance(value, str) and is_group(key)}
        values = flatten({key: value for key, value in keys.items() if key not in choices})
        return cls.from_config(merged(compose(cls.config_name, choices), values), [*choices, *values])

    @classmethod
    def of(cls, settings: Self | None, keys: Mapping[str, Any]) -> Self:
        """What a job was called with: its settings, or their keys."""
        if settings is None:
            return cls.from_keys(**keys)
        if keys or not isinstance(settings, cls):
            raise TypeError(f"give either one {cls.__name__}, or its keys by name")
        return settings

    @classmethod
    def _known_keys(cls) -> list[str]:
        return known_keys(cls.config_name)


def known_keys(config_name: str) -> list[str]:
    defaults = compose(config_name)
    return [*defaults, *flatten(defaults)]


def not_a_setting(key: str, known: Collection[str]) -> str:
    fix = suggestion(key, known)
    return f"{key} is not a setting; {fix if fix.endswith('?') else 'see --help'}"


def _is_required(value: object) -> bool:
    return isinstance(value, str) and value == _REQUIRED


def _key(location: tuple[int | str, ...], values: Any) -> str:
    """The full name of a fault's key. Its location also holds places in lists, and the members of unions."""
    names = []
    for name in location:
        if isinstance(values, Mapping) and name in values:
            names.append(str(name))
            values = values[name]
    return ".".join(names)


def _wanted(message: str) -> str:
    plain = {"a valid boolean": "true or false", "a valid integer": "a whole number", "a valid number": "a number"}
    plain |= {"a valid string": "text", f"an instance of {Path}": "a path", "an instance of Path": "a path"}
    wanted = message.removeprefix("Input should be ")
    return plain.get(wanted, wanted.replace("'", ""))
