"""HTTP with retries, and remote files of which only a part is fetched."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO

import requests
from fsspec.spec import AbstractBufferedFile
from requests.adapters import HTTPAdapter
from tqdm import tqdm
from urllib3.util import Retry

from isogloss.errors import UnreachableError, UserError
from isogloss.files import cache_dir, scratch_folder
from isogloss.progress import progress

BLOCK_BYTES = 2 << 20
ATTEMPTS = 4
BACKOFF_SECONDS = 0.5
TIMEOUT_SECONDS = (4, 30)  # To connect, and then to wait for the next bytes.
_GONE = (403, 404, 410)  # An object store answers 403 for a file that it lacks.


def session(*, connect_retries: int) -> requests.Session:
    """It retries a busy server, and as often as `connect_retries` one that does not answer at all."""
    retry = Retry(
        total=ATTEMPTS - 1,
        connect=connect_retries,
        read=connect_retries,
        other=0,
        backoff_factor=BACKOFF_SECONDS,
        status_forcelist=(429, 500, 502, 503, 504),
        raise_on_status=False,
    )
    client = requests.Session()
    for scheme in ("http://", "https://"):
        client.mount(scheme, HTTPAdapter(max_retries=retry))
    return client


def reason(error: Exception) -> str:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"HTTP {error.response.status_code}"
    if isinstance(error, requests.Timeout | requests.ConnectionError):
        return "no connection"
    return "an incomplete or unexpected reply"


@contextmanager
def remote_file(url: str, *, label: str) -> Iterator[IO[bytes]]:
    """A file at `url` that can seek. Only the blocks that are read get fetched, if the server sends ranges."""
    with (
        session(connect_retries=ATTEMPTS - 1) as client,
        progress(label, total=None, unit="B") as bar,
        scratch_folder(cache_dir() / label) as folder,
        (folder / "whole").open("w+b") as whole,
    ):

        def fetch(start: int, end: int) -> bytes:
            block = io.BytesIO()
            if _get(client, url, range(start, end), block, bar) != size or block.tell() != end - start:
                raise UnreachableError(f"{url} changed while it was being downloaded; run the command again")
            return block.getvalue()

        size = _get(client, url, range(1), whole, bar)
        yield whole if size is None else _RemoteFile(url, size, fetch)


class _RemoteFile(AbstractBufferedFile):
    """fsspec's own HTTP files neither retry nor tell a missing file from a busy server."""

    def __init__(self, url: str, size: int, fetch: Callable[[int, int], bytes]) -> None:
        self._fetch_range = lambda start, end: fetch(start, min(end, size)) if start < size else b""
        cache = {"cache_type": "blockcache", "cache_options": {"maxblocks": 4}}  # two sides are read in turn
        super().__init__(None, url, block_size=BLOCK_BYTES, size=size, **cache)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        try:
            return super().seek(offset, whence)
        except ValueError as error:  # zipfile expects what a real file raises before its start
            raise OSError(str(error)) from error


def _get(client: requests.Session, url: str, span: range, into: IO[bytes], bar: tqdm) -> int | None:
    """Write the bytes in `span` and return the file's size, or None if the server sent all of it instead."""
    headers = {"Range": f"bytes={span.start}-{span.stop - 1}", "Accept-Encoding": "identity"}
    attempts_left = ATTEMPTS
    while True:
        attempts_left -= 1
        into.seek(0)
        into.truncate()
        try:
            with client.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as reply:
                if reply.status_code in _GONE:
                    raise UserError(f"{url} answers HTTP {reply.status_code}")
                if reply.status_code == requests.codes.range_not_satisfiable:
                    return None  # an empty file
                reply.raise_for_status()
                for block in reply.iter_content(1 << 16):
                    bar.update(into.write(block))
        except requests.RequestException as error:
            # The session itself retries all but a reply that breaks off.
            if not (attempts_left and isinstance(error, requests.exceptions.ChunkedEncodingError)):
                raise UnreachableError(
                    f"{url} could not be downloaded ({reason(error)}); what has arrived is kept, "
                    "so run the command again, or choose others with data.corpora="
                ) from error
        else:
            size = reply.headers.get("Content-Range", "").rpartition("/")[2]
            return int(size) if reply.status_code == requests.codes.partial_content and size.isdecimal() else None
