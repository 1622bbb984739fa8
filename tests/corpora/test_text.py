import bz2
import gzip
import lzma
import zipfile

import pytest
from compression import zstd
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from isogloss.corpora import streams
from isogloss.corpora.text import MAX_LINE_CHARACTERS, read_lines
from isogloss.errors import UserError

COMPRESSORS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd.compress}


def test_only_line_ends_end_a_line(write):
    line = "a\u2028b\u2029c\x85d\x0ce\x0bf\x1cg\rh"
    assert list(read_lines(write("text", f"{line}\n\nlast"))) == [line, "", "last"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    lines=st.lists(st.text(" aქ😀\t\u2028", max_size=6), min_size=1, max_size=6),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    mark=st.sampled_from(["", "\ufeff"]),
    block=st.integers(1, 40),
)
def test_lines_survive_any_line_end_and_block_size(write, monkeypatch, lines, end, mark, block):
    monkeypatch.setattr(streams, "BLOCK_BYTES", block)
    assert list(read_lines(write("text", mark + end.join(lines) + end))) == lines


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compressed_files(write, suffix):
    packed = COMPRESSORS[suffix]("ერთი\nორი\n".encode())
    assert list(read_lines(write(f"text.{suffix}", packed))) == ["ერთი", "ორი"]
    for damaged in (packed[:-9], b"plain text, whatever its name says\n"):
        with pytest.raises(UserError, match=rf"text\.{suffix} cannot be unpacked"):
            list(read_lines(write(f"text.{suffix}", damaged)))


def test_undecodable_bytes_name_the_file_the_line_and_the_key(write):
    path = write("old.txt", b"plain\n" * 100_000 + "café\n".encode("cp1252"))
    with pytest.raises(UserError, match=r"old\.txt, line 100001: .*encoding="):
        list(read_lines(path))
    assert list(read_lines(path, encoding="cp1252"))[-1] == "café"


@pytest.mark.parametrize("encoding", ["utf-16-be", "utf-16-le"])
def test_utf16_without_a_mark_needs_the_key(write, encoding):
    path = write("wide.txt", "one\r\ntwo\r\n".encode(encoding))
    with pytest.raises(UserError, match="encoding=utf-16"):
        list(read_lines(path))
    assert list(read_lines(path, encoding=encoding)) == ["one", "two"]


@pytest.mark.parametrize("encoding", ["klingon", "base64", 8])
def test_unknown_encodings(write, encoding):
    with pytest.raises(UserError, match=f"encoding={encoding} is unknown"):
        read_lines(write("text", "a"), encoding=encoding)


def test_missing_and_empty_files_are_refused(write, tmp_path):
    for path, cause in [(tmp_path / "gone", "does not exist"), (write("zero", ""), "is empty"), (tmp_path, "a folder")]:
        with pytest.raises(UserError, match=cause):
            read_lines(path)
    with pytest.raises(UserError, match="is empty"):
        list(read_lines(write("zero.gz", gzip.compress(b""))))


def test_the_line_limit(write):
    assert len(list(read_lines(write("text", "a\n" + "b" * MAX_LINE_CHARACTERS + "\nc")))) == 3
    with pytest.raises(UserError, match="line 2: over the limit"):
        list(read_lines(write("text", "a\n" + "b" * (MAX_LINE_CHARACTERS + 1) + "\nc")))


def test_the_expansion_limit(write, tmp_path, monkeypatch):
    content = b"a\tb\n" * (1 << 20)
    assert sum(1 for _ in read_lines(write("small.xz", lzma.compress(content, preset=0)))) == 1 << 20
    monkeypatch.setattr(streams, "FREE_EXPANSION_BYTES", 1 << 20)
    with pytest.raises(UserError, match="expands to over 500 times"):
        list(read_lines(write("big.xz", lzma.compress(content, preset=0))))
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("big.tsv", content)
    with pytest.raises(UserError, match="expands to over 500 times"):
        streams.zip_members(tmp_path / "big.zip")
