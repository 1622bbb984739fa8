"""What a user can say about a file that does not say it itself."""

from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, InstanceOf, ValidationError

from isogloss.config import instantiate, targets_in
from isogloss.corpora.encodings import Encodings, check_encoding
from isogloss.corpora.formats.table import Format
from isogloss.corpora.languages import ENGLISH, language_code, named_script, same_language, script_of
from isogloss.errors import UserError
from isogloss.nested import flatten
from isogloss.settings import Settings, Text


def as_list(value: Any) -> list[Any]:
    """A setting that may be absent, one value or several."""
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def as_typed(values: Sequence[object]) -> str:
    return f"[{','.join(map(str, values))}]"


def _languages(value: object) -> object:
    """YAML reads Norwegian's code as false, and Python's float reads that of Min Nan."""
    names = ["no" if name is False else str(name) for name in as_list(value)]
    for name in names:
        language_code(name)
    return names or None


def _columns(value: object) -> object:
    columns = [str(column).strip() for column in as_list(value)]
    if columns and (len(columns) != 2 or columns[0] == columns[1]):
        fix = "give two different names or numbers, as in columns=[2,3]"
        raise UserError(f"columns={as_typed(columns)} is not valid; {fix}")
    return columns or None


def _by_file_name(value: object) -> object:
    """The dots of a file's name make nested keys."""
    return flatten(value) if isinstance(value, Mapping) else value


def _known_encoding(encoding: Encodings) -> Encodings:
    check_encoding(encoding)
    return encoding or None


type Languages = Annotated[list[str] | None, BeforeValidator(_languages)]
"""The `languages` key: one or several known languages, as they were spelled."""
type Columns = Annotated[list[str] | None, BeforeValidator(_columns)]
"""The `columns` key: the source's and the target's, by name or counted from 1."""
type Encoding = Annotated[Text | dict[str, str] | None, BeforeValidator(_by_file_name), AfterValidator(_known_encoding)]
"""The `encoding` key. `read_lines` takes it as it is."""


class ReadKeys(Settings):
    """The keys in conf/common/reading.yaml, for the settings of a job that reads pairs to inherit."""

    languages: Languages = None
    columns: Columns = None
    encoding: Encoding = None
    formats: dict[str, dict[str, Any] | InstanceOf[Format]] = Field(default_factory=dict)

    def read_options(self, *, trusted: Collection[str] | None = None) -> "ReadOptions":
        """If the keys come from a stored run, `trusted` are the `_target_`s that the user gave."""
        trusted = targets_in(self.formats) if trusted is None else trusted
        formats = {
            suffix: instantiate(config, Format, key=f"formats.{suffix}", trusted=trusted)  # type: ignore[type-abstract]
            for suffix, config in self.formats.items()
        }
        return ReadOptions(self.languages, self.columns, self.encoding, formats)


class ReadOptions(Settings):
    """How to read files. `formats` adds readers to ours, by suffix."""

    tags: Languages
    """The languages as they were spelled, which may name a script that goes without saying."""
    columns: Columns
    encoding: Encoding
    formats: dict[str, InstanceOf[Format]]

    def __init__(
        self,
        languages: str | Sequence[str] | None = None,
        columns: Sequence[str | int] | None = None,
        encoding: Encodings = None,
        formats: Mapping[str, Format] | None = None,
    ) -> None:
        by_suffix = {f".{suffix.lower().lstrip('.')}": reader for suffix, reader in (formats or {}).items()}
        values = {"tags": languages, "columns": columns, "encoding": encoding, "formats": by_suffix}
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise UserError(self._explain(error, values)) from None

    def replace(self, **changes: Any) -> Self:
        keys: dict[str, Any] = {
            "languages": self.tags,
            "columns": self.columns,
            "encoding": self.encoding,
            "formats": self.formats,
        }
        return type(self)(**keys | changes)

    @property
    def languages(self) -> tuple[str, ...] | None:
        return tuple(map(language_code, self.tags)) if self.tags else None

    @property
    def pair(self) -> tuple[str, str] | None:
        """The two languages in column order, if `languages` says them. One code stands for English and that one."""
        match self.languages:
            case [first, second]:
                return first, second
            case [only] if only != ENGLISH:
                return ENGLISH, only
        return None

    def names(self, code: str) -> bool:
        """Whether `languages` has this language, and in this script if both name one."""
        return any(
            same_language(code, language_code(tag))
            and not (named_script(code) and named_script(tag) and script_of(code) != script_of(tag))
            for tag in self.tags or ()
        )
