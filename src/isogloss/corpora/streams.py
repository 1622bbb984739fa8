"""The bytes of a file, whether it is plain, compressed or inside a zip."""

import bz2
import gzip
import lzma
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from isogloss.errors import UserError, first_line

# Text shrinks 3 to 10 times and XML up to 50, so only a file made to exhaust its reader comes near these.
MAX_EXPANSION = 500
FREE_EXPANSION_BYTES = 32 << 20
BLOCK_BYTES = 1 << 18
START_BYTES = 1 << 14

COMPRESSIONS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_DAMAGE: tuple[type[Exception], ...] = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)
if sys.version_info >= (3, 14):  # training imports this module, and GPU images have Python 3.12
    from compression import zstd

    COMPRESSIONS[".zst"] = zstd.open
    _DAMAGE += (zstd.ZstdError,)


@dataclass(frozen=True)
class Stream:
    """A file, or the `member` of a zip file. Members are read in place, so an archive never writes anything."""

    path: Path
    member: str | None = None
    archive: zipfile.ZipFile | None = None
    """The zip, already open, where it is not a file on this machine."""

    def __str__(self) -> str:
        return f"{self.path}/{self.member}" if self.member else str(self.path)

    @property
    def name(self) -> PurePosixPath:
        """Its full name without a compression suffix."""
        name = PurePosixPath(self.path.as_posix() + (f"/{self.member}" if self.member else ""))
        return name.with_suffix("") if name.suffix.lower() in COMPRESSIONS else name

    @property
    def suffix(self) -> str:
        return self.name.suffix.lower()

    def start(self) -> bytes:
        """The first bytes, which show the format and the encoding."""
        with self._open_stored() as stored:
            return bytes((self._decompress(stored) if self._decompress else stored).read(START_BYTES))

    @property
    def _decompress(self) -> Callable[..., Any] | None:
        return COMPRESSIONS.get(PurePosixPath(str(self)).suffix.lower())

    def blocks(self) -> Iterator[bytes]:
        with self._open_stored() as stored:
            decompress = self._decompress
            file = decompress(stored) if decompress else stored
            size, held = 0, []
            while block := file.read(BLOCK_BYTES):
                size += len(block)
                held.append(block)
                # While the limit is in sight, blocks wait: unpacking up to it is far quicker than parsing them.
                if decompress and size > MAX_EXPANSION * stored.tell():
                    check_expansion(self, packed=stored.tell(), unpacked=size)
                else:
                    yield from held
                    held.clear()
            yield from held

    def whole(self, *, limit: int) -> bytes:
        """All the bytes, for a format that cannot be read piece by piece."""
        content = bytearray()
        for block in self.blocks():
            content += block
            if len(content) > limit:
                raise UserError(f"{self} is over the limit of {limit >> 20} MB for its format; split it or save as TSV")
        return bytes(content)

    def seekable(self) -> IO[bytes]:
        """An open file, for a format that is read out of order. Packed content goes to a temporary file first."""
        if self.member is None and self.path.suffix.lower() not in COMPRESSIONS:
            return self.path.open("rb")
        file = tempfile.TemporaryFile()  # noqa: SIM115
        file.writelines(self.blocks())
        file.seek(0)
        return file

    @contextmanager
    def _open_stored(self) -> Iterator[IO[bytes]]:
        with _reporting_damage(self):
            if self.member is None:
                with self.path.open("rb") as file:
                    yield file
            else:
                opened = nullcontext(self.archive) if self.archive else zipfile.ZipFile(self.path)
                with opened as archive, archive.open(self.member) as file:
                    yield file


def open_stream(path: str | Path) -> Stream:
    """The stream of a file that exists and is not empty."""
    path = Path(path).expanduser()
    if path.is_dir():
        raise UserError(f"{path} is a folder; give the name of a file")
    if not path.exists():
        raise UserError(f"{path} does not exist; check the path")
    if not path.is_file():
        raise UserError(f"{path} is not a regular file, and input is read more than once; save it to a file first")
    if path.stat().st_size == 0:
        raise UserError(f"{path} is empty; give a file with text in it")
    return Stream(path)


def create_text(path: Path) -> IO[str]:
    """Open a UTF-8 file for writing, compressed if its name says so."""
    return COMPRESSIONS.get(path.suffix.lower(), open)(path, "wt", encoding="utf-8", newline="")


def zip_members(path: Path, file: IO[bytes] | None = None) -> list[Stream]:
    """The files in the zip at `path`, or in an open `file` that goes by that name."""
    with _reporting_damage(path):
        archive = zipfile.ZipFile(file or path)
    with nullcontext() if file else archive:
        check_archive(path, archive)
        names = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
    return [Stream(path, name, archive if file else None) for name in dict.fromkeys(names)]


def check_archive(name: object, archive: zipfile.ZipFile) -> None:
    """Refuse a zip by the sizes that it declares; zipfile never gives more bytes than those."""
    entries = archive.infolist()
    # Entries can overlap, so the packed size is at most the part of the file before its directory.
    packed = min(sum(entry.compress_size for entry in entries), archive.start_dir)
    check_expansion(name, packed=packed, unpacked=sum(entry.file_size for entry in entries))
    for entry in entries:
        check_expansion(name, packed=entry.compress_size, unpacked=entry.file_size)


def check_expansion(name: object, *, packed: int, unpacked: int) -> None:
    if unpacked > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * packed):
        raise UserError(f"{name} expands to over {MAX_EXPANSION} times its size; if you trust it, unpack it first")


@contextmanager
def _reporting_damage(name: object) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        # gzip and bz2 report damage as an OSError without a number.
        if isinstance(error, OSError) and error.errno:
            raise UserError(f"{name} cannot be read ({error.strerror}); check the file and its permissions") from error
        raise UserError(f"{name} cannot be unpacked ({first_line(error)}); get a whole copy of it") from error
