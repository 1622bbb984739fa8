"""Find the translations in two monolingual files."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from pydantic import PositiveInt

from isogloss.corpora.languages import language_code
from isogloss.corpora.options import Encoding, Languages
from isogloss.corpora.sentence_file import language_of, read_sentences
from isogloss.corpora.sidecar import with_sidecars
from isogloss.corpora.streams import open_stream
from isogloss.corpora.writing import check_format, write_rows
from isogloss.embeddings.vector_file import VectorType, open_vectors
from isogloss.encoders.locate import check_model, locate
from isogloss.encoders.settings import EncoderSettings
from isogloss.errors import UserError
from isogloss.files import claim_outputs
from isogloss.mining.gold import Gold, OperatingPoint, read_gold
from isogloss.mining.options import MiningOptions
from isogloss.mining.output import mined_columns
from isogloss.mining.retrieval import MinedPairs
from isogloss.mining.sides import MiningSide, check_same_model, search_sides
from isogloss.mining.threshold import LEAST_PAIRS
from isogloss.settings import AutoSwitch, JobSettings, Switch, Text, UserPath

if TYPE_CHECKING:
    from isogloss.mining.mine import Candidates

logger = logging.getLogger(__name__)

type ThresholdOrigin = Literal["given", "estimated", "tuned on gold"]


class MineSettings(JobSettings, MiningOptions, EncoderSettings):
    config_name = "mine"

    ckpt: Text | None
    source: UserPath | None
    target: UserPath | None
    source_vectors: UserPath | None
    target_vectors: UserPath | None
    out: UserPath
    overwrite: Switch
    gold: UserPath | None
    keep_copies: Switch
    languages: Languages
    ids: AutoSwitch
    write_ids: Switch
    encoding: Encoding
    dim: PositiveInt | None
    dtype: VectorType

    @property
    def inputs(self) -> list[Path]:
        return list(filter(None, [self.source, self.target, self.source_vectors, self.target_vectors, self.gold]))


class SideCounts(NamedTuple):
    lines: int
    distinct: int
    has_ids: bool


@dataclass(frozen=True)
class MineResult:
    out: Path
    pairs: MinedPairs
    """Those in `out`, by their rows in the two files, with the threshold."""
    candidates: MinedPairs
    """Every pair that was retrieved, whatever its score."""
    threshold_from: ThresholdOrigin
    languages: tuple[str | None, str | None]
    source: SideCounts
    target: SideCounts
    trade_off: list[OperatingPoint]
    """With `gold=`, precision and recall at several thresholds."""


def mine_files(settings: MineSettings | None = None, /, **keys: Any) -> MineResult:
    """`isogloss-mine`, with the same keys."""
    settings = MineSettings.of(settings, keys)
    _check_inputs(settings)
    languages = _languages(settings)
    has_text = bool(settings.source and settings.target) and not settings.write_ids
    check_format(settings.out, languages=languages, has_text=has_text)

    inputs = [file for path in settings.inputs for file in with_sidecars(path)]
    with claim_outputs({"out": with_sidecars(settings.out)}, inputs=inputs, overwrite=settings.overwrite):
        source = _open_side(settings.source, settings.source_vectors, settings)
        target = _open_side(settings.target, settings.target_vectors, settings)
        check_same_model(source, target)
        gold = None
        if settings.gold and source.text and target.text:
            gold = read_gold(settings.gold, source.text, target.text)
        if settings.ckpt:
            check_model(settings.ckpt)
            encoder = settings.load(settings.ckpt)
            check_same_model(source, target, encoder)
            source, target = source.embedded(encoder), target.embedded(encoder)
            del encoder  # the search has a use for its memory

        found = search_sides(source, target, settings, keep_copies=settings.keep_copies, device=settings.device)
        ranked = found.ranked(settings)
        threshold, origin, trade_off = _choose_threshold(found, ranked, settings, gold)
        result = MineResult(
            out=settings.out,
            pairs=ranked.above(threshold),
            candidates=ranked,
            threshold_from=origin,
            languages=languages,
            source=SideCounts(len(found.source.matrix), len(found.source), source.has_ids),
            target=SideCounts(len(found.target.matrix), len(found.target), target.has_ids),
            trade_off=trade_off,
        )
        _write(result, source, target, settings)
    _warn(result, settings)
    return result


def _check_inputs(settings: MineSettings) -> None:
    sides = ("source", settings.source, settings.source_vectors), ("target", settings.target, settings.target_vectors)
    for name, text, vectors in sides:
        if not text and (settings.gold or not vectors):
            raise UserError(f"{name}= must be given; see --help")
        if not (settings.ckpt or vectors):
            raise UserError(f"{text} has no vectors; give ckpt= a model to embed it with, or {name}_vectors=")
    for path in settings.inputs:  # so that a mistyped name is not found only after a large file has been read
        open_stream(path)
    if settings.ckpt:
        locate(settings.ckpt)


def _languages(settings: MineSettings) -> tuple[str | None, str | None]:
    """The source's and the target's, from `languages=` or else from the names of the files."""
    match settings.languages:
        case None:
            source, target = (language_of(path) if path else None for path in (settings.source, settings.target))
            return source, target
        case [first, second]:
            return language_code(first), language_code(second)
        case named:
            raise UserError(f"languages= needs two codes, not {len(named)}; give the source's and the target's")


def _open_side(text: Path | None, vectors: Path | None, settings: MineSettings) -> MiningSide:
    stored = open_vectors(vectors, dim=settings.dim, dtype=settings.dtype) if vectors else None
    return MiningSide(read_sentences(text, ids=settings.ids, encoding=settings.encoding) if text else None, stored)


def _choose_threshold(
    found: "Candidates", ranked: MinedPairs, settings: MineSettings, gold: Gold | None
) -> tuple[float | None, ThresholdOrigin, list[OperatingPoint]]:
    threshold = found.threshold(settings)
    origin: ThresholdOrigin = "estimated" if settings.threshold == "auto" else "given"
    if not gold:
        return threshold, origin, []
    tuned = gold.best_threshold(ranked)
    trade_off = gold.trade_off(ranked, {"tuned on gold": tuned, origin: threshold})
    return (tuned, "tuned on gold", trade_off) if settings.threshold == "auto" else (threshold, origin, trade_off)


def _write(result: MineResult, source: MiningSide, target: MiningSide, settings: MineSettings) -> None:
    pairs = result.pairs
    columns = mined_columns(pairs, source, target, out=result.out, ids=settings.write_ids)
    index = "exact" if pairs.recall is None else "approximate"
    write_rows(
        result.out,
        zip(*columns.values(), strict=True),
        columns=list(columns),
        languages=result.languages,
        model=settings.ckpt or source.model or target.model,
        settings=settings.model_dump(include={"margin", "retrieval", "k", "keep_copies"})
        | {"threshold": pairs.threshold, "threshold_from": result.threshold_from}
        | {"index": index, "recall": pairs.recall},
    )


def _warn(result: MineResult, settings: MineSettings) -> None:
    pairs, ranked = result.pairs, result.candidates
    if pairs.recall is not None and pairs.recall < settings.recall:
        logger.warning(f"the search fell short of recall={settings.recall}; for all the pairs, use index=exact")
    if not len(ranked):
        logger.warning(
            "no pairs were found; if the two files hold the same lines and that is meant, add keep_copies=true"
        )
    elif not len(pairs):
        logger.warning(
            f"no pair passed the threshold; the best scored {ranked.score[0]:.4f}, and threshold=null keeps all"
        )
    elif pairs.threshold is None and settings.threshold == "auto":
        logger.warning(
            f"under {LEAST_PAIRS} pairs are too few to estimate a threshold from, so all are kept; or give threshold="
        )
