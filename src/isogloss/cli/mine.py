"""isogloss-mine: find the translations in two monolingual files."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from isogloss.cli.runner import run
from isogloss.errors import UserError

if TYPE_CHECKING:
    from isogloss.mining.sides import MiningSide

USAGE = """\
Find the sentences in two files that translate each other, and write `score TAB source TAB target`, best first.

  isogloss-mine ckpt=runs/first source=news.sw target=news.en out=pairs.tsv

  source=, target=  a sentence on each line, or BUCC's `id TAB sentence`; encoding= if not UTF-8
  ckpt=             a run folder, .ckpt file, sentence-transformers folder or Hub id
  source_vectors=, target_vectors=
                    ready vectors, in place of ckpt=: .npy, or LASER's raw rows with dim= and dtype=
  out=              overwrite=true replaces it

  margin=           ratio (default), distance or absolute
  retrieval=        max (default), forward, backward or intersection
  k=                the size of a neighbourhood (default 4)
  threshold=        auto (default) estimates one from the scores; or a number; or null to keep all
  gold=             known pairs, to tune the threshold on and print precision and recall
  index=            auto (default), exact or approximate
  languages=        as in [swh,eng], where the names of the files do not say

Also recall=, ids=, write_ids=, keep_copies=, device=, precision=. See docs/mining.md.
"""
_INPUTS = ("source", "target", "source_vectors", "target_vectors", "gold")
_PATHS = (*_INPUTS, "out")


def main() -> None:
    run("mine", mine_files, usage=USAGE, text_keys=("ckpt", *_PATHS))


def mine_files(config: dict[str, Any]) -> None:
    from isogloss.corpora.writing import write_rows
    from isogloss.mining import report
    from isogloss.mining.gold import read_gold
    from isogloss.mining.options import MiningOptions
    from isogloss.mining.sides import check_outputs, check_same_model, search_sides

    config |= {key: Path(config[key]).expanduser() if config[key] else None for key in _PATHS}
    settings = MiningOptions.checked({key: config[key] for key in MiningOptions.model_fields})
    _check_keys(config)
    languages = _languages(config)
    check_outputs(config["out"], [config[key] for key in _INPUTS], overwrite=config["overwrite"])
    source, target = _open_side("source", config), _open_side("target", config)
    check_same_model(source, target)
    gold = (
        read_gold(config["gold"], source.text, target.text) if config["gold"] and source.text and target.text else None
    )
    if config["ckpt"]:
        source, target = _embed(source, target, config)

    options = {"keep_copies": config["keep_copies"], "device": config["device"]}
    candidates = search_sides(source, target, settings, **options)
    ranked = candidates.ranked(settings)
    report.describe(source, target, candidates, ranked, settings)
    threshold, chosen = report.choose_threshold(candidates, ranked, settings, gold)
    pairs = ranked.above(threshold)

    ids = config["write_ids"]
    columns = [
        name if side.text and not ids else f"{name}_id" for name, side in (("source", source), ("target", target))
    ]
    scores = (f"{score:.6f}" for score in pairs.score.tolist())
    records = [side.vectors.record for side in (source, target) if side.vectors and side.vectors.record]
    write_rows(
        config["out"],
        zip(scores, source.labels(pairs.source, ids=ids), target.labels(pairs.target, ids=ids), strict=True),
        columns=["score", *columns],
        languages=languages,
        model=config["ckpt"] or next((record.model for record in records), None),
        settings=settings.model_dump()
        | {"threshold": threshold, "threshold_from": chosen, "recall": ranked.recall}
        | {"index": "exact" if ranked.recall is None else "approximate", "keep_copies": config["keep_copies"]},
    )
    report.conclude(pairs, ranked, config["out"])


def _check_keys(config: dict[str, Any]) -> None:
    from isogloss.corpora.streams import open_stream
    from isogloss.encoders.locate import locate

    if not config["out"]:
        raise UserError("out= must be given; see --help")
    for name in ("source", "target"):
        if not config[name] and (config["gold"] or not config[f"{name}_vectors"]):
            raise UserError(f"{name}= must be given; see --help")
        if not (config["ckpt"] or config[f"{name}_vectors"]):
            raise UserError(f"{config[name]} has no vectors; give ckpt= a model to embed it with, or {name}_vectors=")
    for key in _INPUTS:  # so that a mistyped name is not found only after a large file has been read
        if config[key]:
            open_stream(config[key])
    if config["ckpt"]:
        locate(config["ckpt"])


def _languages(config: dict[str, Any]) -> list[str | None]:
    """The source's and the target's, from `languages=` or else from the names of the files."""
    from isogloss.corpora.options import ReadOptions
    from isogloss.corpora.sentence_file import language_of

    if named := ReadOptions(config["languages"]).languages:
        if len(named) != 2:
            raise UserError(f"languages= needs two codes, not {len(named)}; give the source's and the target's")
        return list(named)
    return [config[name] and language_of(config[name]) for name in ("source", "target")]


def _open_side(name: str, config: dict[str, Any]) -> "MiningSide":
    from isogloss.corpora.sentence_file import read_sentences
    from isogloss.embeddings.vector_file import open_vectors
    from isogloss.mining.sides import MiningSide

    path = config[f"{name}_vectors"]
    vectors = path and open_vectors(path, dim=config["dim"], dtype=config["dtype"])
    return MiningSide(
        config[name] and read_sentences(config[name], ids=config["ids"], encoding=config["encoding"]), vectors
    )


def _embed(source: "MiningSide", target: "MiningSide", config: dict[str, Any]) -> tuple["MiningSide", "MiningSide"]:
    from isogloss.encoders.locate import check_model
    from isogloss.mining.sides import check_same_model

    check_model(config["ckpt"])

    from isogloss.encoders.loading import load

    encoder = load(config["ckpt"], **{key: config[key] for key in ("device", "precision", "trust_remote_code")})
    check_same_model(source, target, encoder)
    return source.embedded(encoder), target.embedded(encoder)
