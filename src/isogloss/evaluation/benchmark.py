"""What a benchmark is: test sets that load before any model does, and a way to score a model on them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import ValidationError

from isogloss import tables
from isogloss.corpora.languages import ENGLISH
from isogloss.errors import UserError
from isogloss.evaluation.analysis import ErrorAnalysis
from isogloss.nested import flatten
from isogloss.settings import Settings

if TYPE_CHECKING:
    from isogloss.encoders.encoder import Encoder

type Scores = dict[str, Any]
"""A benchmark's part of results.json."""


class Unavailable(UserError):
    """A benchmark that can't be had. That is an error only if the user asked for it by name."""


@dataclass(frozen=True)
class Request:
    """Which languages to test."""

    pivot: str = ENGLISH
    trained: tuple[str, ...] = ()  # those that the model learned beside its pivot
    named: tuple[str, ...] = ()  # by languages=
    every: bool = False  # languages=all
    strict: bool = False  # whether to refuse a named language that has no test set
    not_run: dict[str, str] = field(default_factory=dict)  # where a benchmark notes a set that it lacks, and why


@dataclass(frozen=True)
class Model:
    """The model under test. With `exact`, scores are to be those that float32 gives."""

    encoder: "Encoder"
    exact: bool = True
    teacher: "Encoder | None" = None
    analysis: ErrorAnalysis = field(default_factory=ErrorAnalysis)


class Benchmark[Sets](Settings, ABC):
    """Its fields are its keys, as `path` is in `bucc.path=`. examples/benchmark.py adds one."""

    optional: ClassVar[bool] = False
    """Whether the rest goes on when it is unavailable, even if it was asked for by name."""
    uses_teacher: ClassVar[bool] = False

    def __init__(self, **keys: Any) -> None:
        try:
            super().__init__(**keys)
        except ValidationError as error:
            raise UserError(self._explain(error, keys)) from None

    @abstractmethod
    def load(self, request: Request) -> Sets:
        """Read the test sets, or raise `Unavailable`."""

    @abstractmethod
    def score(self, sets: Sets, model: Model) -> Scores: ...

    def headline(self, scores: Scores) -> dict[str, float]:
        """The figures that the report shows."""
        return {name: value for name, value in flatten(scores, "/").items() if isinstance(value, int | float)}

    def table(self, sets: Sets, scores: Scores) -> str:
        return tables.table([type(self).__name__, "score"], list(self.headline(scores).items()))
