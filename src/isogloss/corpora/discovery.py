"""The tables in a file, a zip or a folder, and what is passed over there."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from isogloss.corpora.contents import are_sentences, identify
from isogloss.corpora.formats.delimited import has_tabs
from isogloss.corpora.formats.detection import FORMATS, named_format, open_file
from isogloss.corpora.formats.moses import AlignedFiles
from isogloss.corpora.formats.suffixes import FORMAT_OF
from isogloss.corpora.formats.table import NotParallelError, PassedOver, Table
from isogloss.corpora.languages import ENGLISH, code_of_tag
from isogloss.corpora.naming import name_languages, side_of, without_role
from isogloss.corpora.options import ReadOptions
from isogloss.corpora.streams import Stream, open_stream, zip_members
from isogloss.errors import UserError

logger = logging.getLogger(__name__)

MAX_WARNINGS = 20

# Hidden files, and an office program's lock files.
_HIDDEN = re.compile(r"(?!\.\.?$)[.~].*|__MACOSX")
_DOCUMENTATION = re.compile(r"(?:readme|licen[cs]e|copying|citation|changelog|notice)\b", re.IGNORECASE)

type Found = Table | PassedOver
type Group = dict[Stream, str]


def find_tables(path: Path, options: ReadOptions) -> tuple[list[Table], list[PassedOver]]:
    """`path` is a folder, a zip, a file, one of several line-aligned files, or the start of their names."""
    if path.is_dir():
        found = _among(list(_in_folder(path, set())), options)
    elif not path.exists() and (aligned := _aligned_by_prefix(path, options)):
        found = aligned
    elif (stream := open_stream(path)).suffix == ".zip":
        found = _among(list(_in_zip(path)), options)
    else:
        found = _named_file(stream, options)
    tables = [each for each in found if isinstance(each, Table)]
    return tables, [each for each in found if isinstance(each, PassedOver)]


def no_parallel_text(path: Path, passed_over: Sequence[PassedOver]) -> UserError:
    if faults := [each for each in passed_over if not each.is_expected]:
        return UserError(f"{path} holds no parallel text: {faults[0]}")
    return UserError(f"{path} holds no parallel text; give {FORMATS}")


def log_passed_over(passed_over: Sequence[PassedOver]) -> None:
    """A warning for each file that looks like data, and a line for each reason among the others."""
    faults = [each for each in passed_over if not each.is_expected]
    for fault in faults[:MAX_WARNINGS]:
        logger.warning(f"passed over: {fault}")
    by_reason: dict[str, list[str]] = defaultdict(list)
    for each in [*faults[MAX_WARNINGS:], *(each for each in passed_over if each.is_expected)]:
        by_reason[each.reason.partition(";")[0]].append(Path(each.name).name)
    for reason, names in by_reason.items():
        more = f" and {len(names) - MAX_WARNINGS:,} more" if len(names) > MAX_WARNINGS else ""
        logger.info(
            f"Passed over, as {'each' if names[1:] else 'it'} {reason}: {', '.join(names[:MAX_WARNINGS])}{more}"
        )


def has_reader(name: str) -> bool:
    """Whether a suffix leaves no doubt that the file holds data. Most .json files are settings."""
    stream = Stream(Path(name))
    return named_format(stream) is not None and stream.suffix != ".json"


def _named_file(stream: Stream, options: ReadOptions) -> list[Found]:
    if _side(stream, options):
        for group in _aligned_groups(_beside(stream.path), options):
            if stream in group:
                if group[stream] != ENGLISH and ENGLISH in group.values() and len(options.languages or ()) < 2:
                    group = {file: side for file, side in group.items() if file == stream or side == ENGLISH}
                return [AlignedFiles(group, options)]
    return list(open_file(stream, options))


def _among(entries: list[Stream | PassedOver], options: ReadOptions) -> list[Found]:
    streams = [each for each in entries if isinstance(each, Stream)]
    groups = _aligned_groups(streams, options)
    found: list[Found] = [AlignedFiles(group, options) for group in groups]
    names, aligned = set(map(str, streams)), {stream for group in groups for stream in group}
    stems = {stream.name.stem for stream in aligned}
    for stream in streams:
        is_sidecar = stream.suffix == ".json" and str(stream).removesuffix(".json") in names
        if stream in aligned or is_sidecar:
            continue
        if _DOCUMENTATION.match(stream.name.name) and not _is_named_as_data(stream, options):
            found += _unless_documentation(stream, options)
        elif stream.name.stem in stems and not (named_format(stream, options) or stream.suffix == ".txt"):
            is_copy = bool(_side(stream, options))  # or one of the .ids, .xml and .scores that OPUS adds
            reason = "repeats a side of line-aligned files" if is_copy else "accompanies line-aligned files"
            found.append(PassedOver(str(stream), reason, is_expected=not is_copy))
        else:
            found += _one_of_many(stream, options)
    tables = sorted((each for each in found if isinstance(each, Table)), key=lambda table: str(table.stream))
    return [*tables, *(each for each in [*found, *entries] if isinstance(each, PassedOver))]


def _one_of_many(stream: Stream, options: ReadOptions) -> Sequence[Found]:
    """Whatever reads alone is read. A fault stops the job only in a file that its name shows to be data."""
    has_pair = "-" in stream.suffix and name_languages(PurePosixPath(stream.suffix), options)
    is_data = has_reader(stream.name.name) or stream.suffix in options.formats
    try:
        found = open_file(stream, options)
    except UserError as error:
        is_empty = stream.member is None and stream.path.is_file() and not stream.path.stat().st_size
        is_text = (stream.suffix == ".txt" or has_pair) and not is_empty
        if (is_data or is_text) and not isinstance(error, NotParallelError):
            raise
        may_be_data = stream.suffix in FORMAT_OF or stream.suffix == ".txt" or has_pair or _side(stream, options)
        if is_data or may_be_data:
            return [PassedOver.because(stream, error)]
        return [PassedOver(str(stream), "is not parallel text", is_expected=True)]
    if is_data or stream.suffix == ".txt" or name_languages(stream.name, options) or any(map(_shows_pairs, found)):
        return found
    return [PassedOver(str(stream), "has columns, but no sign that they are translations; if they are, name it .tsv")]


def _is_named_as_data(stream: Stream, options: ReadOptions) -> bool:
    return bool(named_format(stream, options) or name_languages(stream.name, options))


def _unless_documentation(stream: Stream, options: ReadOptions) -> Sequence[Found]:
    with suppress(UserError):
        if any(map(_shows_pairs, found := open_file(stream, options))):
            return found
    return [PassedOver(str(stream), "is documentation", is_expected=True)]


def _shows_pairs(table: Found) -> bool:
    """Logs and vocabularies have tabs too."""
    if not isinstance(table, Table):
        return False
    samples = [table.sample(place) for place in table.languages]
    return any(table.languages.values()) or (all(map(are_sentences, samples)) and any(map(identify, samples)))


def _aligned_by_prefix(prefix: Path, options: ReadOptions) -> list[Found]:
    streams = [stream for stream in _beside(prefix) if stream.path.name.startswith(f"{prefix.name}.")]
    return [AlignedFiles(group, options) for group in _aligned_groups(streams, options)]


def _side(stream: Stream, options: ReadOptions) -> tuple[PurePosixPath, str] | None:
    """A suffix such as .tar or .tab is a language only if the user names it."""
    is_language = (code := code_of_tag(stream.suffix[1:])) and options.names(code)
    is_format = named_format(stream, options) and not is_language
    return None if is_format else side_of(stream.name, options)


def _aligned_groups(streams: Iterable[Stream], options: ReadOptions) -> list[Group]:
    groups: dict[PurePosixPath, Group] = defaultdict(dict)
    for stream in streams:
        side = _side(stream, options)
        # A file and its compressed copy are one side.
        if side and side[1] not in groups[side[0]].values():
            groups[side[0]][stream] = side[1]
    # A lone news-src.en goes with news-ref.sw, and takes the place of a reference in its own language.
    for name in sorted((name for name in groups if len(groups[name]) == 1), key=lambda name: "ref" in name.name):
        others = [other for other in groups if other != name and without_role(other) == without_role(name)]
        if others and len(groups[name]) == 1:
            lone = groups.pop(name)
            groups[others[0]] = lone | {
                file: side for file, side in groups[others[0]].items() if side not in lone.values()
            }
    return [group for group in groups.values() if len(group) > 1 and not _are_tables(group, options)]


def _are_tables(group: Group, options: ReadOptions) -> bool:
    """Whether files such as kat.txt and swh.txt each hold pairs of their own."""
    return ENGLISH not in group.values() and all(file.suffix == ".txt" and has_tabs(file, options) for file in group)


def _beside(path: Path) -> list[Stream]:
    files = sorted(path.parent.iterdir()) if path.parent.is_dir() else []
    return [Stream(file) for file in files if file.is_file()]


def _in_folder(folder: Path, seen: set[Path]) -> Iterator[Stream | PassedOver]:
    """Links are followed, each folder once."""
    seen.add(folder.resolve())
    for entry in sorted(folder.iterdir()):
        if _HIDDEN.fullmatch(entry.name):
            yield from _hidden(entry, is_folder=entry.is_dir())
        elif entry.is_dir():
            yield from () if entry.resolve() in seen else _in_folder(entry, seen)
        elif entry.suffix.lower() == ".zip":
            yield from _in_zip(entry)
        else:
            yield Stream(entry)


def _in_zip(path: Path) -> Iterator[Stream | PassedOver]:
    for stream in zip_members(path):
        parts = PurePosixPath(stream.member or "").parts
        if not any(map(_HIDDEN.fullmatch, parts)):
            yield stream
        elif "__MACOSX" not in parts:
            yield from _hidden(Path(str(stream)), is_folder=False)


def _hidden(path: Path, *, is_folder: bool) -> list[PassedOver]:
    """What systems and programs leave behind is not worth a word."""
    is_worth_naming = is_folder or (has_reader(path.name) and not path.name.startswith(("._", "~$", ".~")))
    return [PassedOver(str(path), "is hidden", is_expected=True)] if is_worth_naming else []
