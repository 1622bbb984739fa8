"""Downloaded pairs, kept as one folder of TSV files for each language."""

import logging
import re
from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from itertools import islice
from pathlib import Path

from isogloss.corpora.corpus import Corpus, find_corpora
from isogloss.corpora.languages import ENGLISH
from isogloss.corpora.sidecar import sidecar_path
from isogloss.corpora.writing import write_rows
from isogloss.errors import UserError
from isogloss.files import cached_folder, digest

logger = logging.getLogger(__name__)

type Download = Generator[tuple[str, str], None, None]
"""(English, translation), fetched only as far as it is read."""


class UnreachableError(UserError):
    """A service did not answer, as when this machine is offline."""


def cached_corpora(
    service: str, language: str, find: Callable[[], Mapping[str, Download]], *, request: object, max_pairs: int | None
) -> list[Corpus]:
    """The corpora that `find` names, fetched once for each `request` and then read without the network.

    They share `max_pairs` evenly, and what one cannot fill goes to those after it, so `find` puts the largest last.
    """

    def build(folder: Path) -> None:
        downloads, total = find(), 0
        for place, (name, download) in enumerate(downloads.items()):
            share = None if max_pairs is None else (max_pairs - total) // (len(downloads) - place)
            if share != 0:
                logger.info(f"Downloading {name} for {language} from {service}")
                total += _save(folder, name, language, download, share)
        if not total:
            raise UserError(f"{service} has no pairs for {language}; give your own with data.path=")

    return find_corpora(cached_folder("corpora", f"{language}-{digest(service, request, max_pairs)}", build)).towards(
        ENGLISH
    )


def _save(folder: Path, name: str, language: str, download: Download, limit: int | None) -> int:
    stem = re.sub(r"[^A-Za-z0-9]+", "-", name)
    path = folder / f"{stem}.{ENGLISH}-{language}.tsv"
    with closing(download):
        pairs = islice(download, limit)
        count = write_rows(
            path, pairs, columns=["source", "target"], languages=[ENGLISH, language], model=None, settings={}
        )
    if not count:
        path.unlink()
        sidecar_path(path).unlink()
    return count
