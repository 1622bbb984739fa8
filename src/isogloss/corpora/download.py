"""HTTP with retries, and remote files of which only a part is fetched."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import IO, Any, cast

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from isogloss.errors import UserError
from isogloss.progress import progress

PIECE_BYTES = 2 << 20
ATTEMPTS = 4
BACKOFF_SECONDS = 0.5
TIMEOUT_SECONDS = (4, 30)  # To connect, and then to wait for the next bytes.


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
    """A file at `url` that can seek. Only the pieces that are read get fetched, if the server sends pieces."""
    with session(connect_retries=ATTEMPTS - 1) as client, progress(label, total=None, unit="B") as bar:
        fetch = _Fetcher(client, url, bar)
        with tempfile.TemporaryFile() as whole:
            size = fetch(range(1), whole)
            whole.seek(0)
            yield whole if size is None else cast(IO[bytes], _Pieces(fetch, size))


class _Fetcher:
    def __init__(self, client: requests.Session, url: str, bar: Any) -> None:
        self._client, self._url, self._bar = client, url, bar

    def __call__(self, span: range, into: IO[bytes]) -> int | None:
        """Write the bytes in `span` and return the file's size, or None if the server sent all of it instead."""
        attempts_left = ATTEMPTS
        while True:
            attempts_left -= 1
            try:
                return self._attempt(span, into)
            except requests.RequestException as error:
                # The session itself retries all but a reply that breaks off.
                if not (attempts_left and isinstance(error, requests.exceptions.ChunkedEncodingError)):
                    raise UserError(
                        f"{self._url} could not be downloaded ({reason(error)}); "
                        "try again, or choose others with data.corpora="
                    ) from error

    def _attempt(self, span: range, into: IO[bytes]) -> int | None:
        headers = {"Range": f"bytes={span.start}-{span.stop - 1}", "Accept-Encoding": "identity"}
        with self._client.get(self._url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as reply:
            reply.raise_for_status()
            size = reply.headers.get("Content-Range", "").rpartition("/")[2]
            is_piece = reply.status_code == requests.codes.partial_content and size.isdecimal()
            if not is_piece:
                self._bar.reset(int(reply.headers.get("Content-Length", 0)) or None)
            into.seek(0)
            into.truncate()
            for block in reply.iter_content(1 << 16):
                self._bar.update(into.write(block))
        return int(size) if is_piece else None


class _Pieces(io.RawIOBase):
    def __init__(self, fetch: _Fetcher, size: int) -> None:
        self._fetch, self._size, self._position = fetch, size, 0
        self._piece = lru_cache(maxsize=4)(self._fetch_piece)  # The two sides of a corpus are read in turn.

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def read(self, size: int = -1) -> bytes:
        end = self._size if size < 0 else min(self._size, self._position + size)
        parts = []
        while self._position < end:
            number, start = divmod(self._position, PIECE_BYTES)
            parts.append(self._piece(number)[start : start + end - self._position])
            self._position += len(parts[-1])
        return b"".join(parts)

    def _fetch_piece(self, number: int) -> bytes:
        span, piece = range(number * PIECE_BYTES, min((number + 1) * PIECE_BYTES, self._size)), io.BytesIO()
        if self._fetch(span, piece) != self._size or piece.tell() != len(span):
            raise UserError("a file changed on the server while it was being downloaded; try again")
        return piece.getvalue()
