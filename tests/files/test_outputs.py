import errno
import os
import stat
import subprocess
import sys

import pytest
import xxhash

from isogloss.errors import UserError
from isogloss.files import claim_outputs, file_digest, scratch_folder, whole_file, whole_folder, write_text

posix = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and modes")


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def refusal(outputs, **options):
    with pytest.raises(UserError) as caught, claim_outputs(outputs, **options):
        pass
    return str(caught.value)


@posix
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o444])
def test_a_links_target_is_written_and_keeps_its_mode(tmp_path, mode):
    target, link = tmp_path / "private" / "real.tsv", tmp_path / "link.tsv"
    write_text(target, "old")
    target.chmod(mode)
    link.symlink_to(target)
    with claim_outputs({"out": link}, overwrite=True), whole_file(link) as scratch:
        scratch.write_text("new")
        assert stat.S_IMODE(scratch.parent.stat().st_mode) == 0o700
    assert (link.is_symlink(), target.read_text(), stat.S_IMODE(target.stat().st_mode)) == (True, "new", mode)
    assert (names(tmp_path), names(target.parent)) == (["link.tsv", "private"], ["real.tsv"])


@posix
def test_a_link_to_a_file_yet_to_be_is_followed(tmp_path):
    (tmp_path / "link").symlink_to("real")
    with claim_outputs({"out": tmp_path / "link"}):
        write_text(tmp_path / "link", "new")
    assert (tmp_path / "real").read_text() == "new"


@posix
@pytest.mark.parametrize("name", ["pipe", "link to the pipe", "loop"])
def test_what_is_not_a_regular_file_is_never_replaced(tmp_path, name):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "link to the pipe").symlink_to("pipe")
    (tmp_path / "loop").symlink_to("loop")
    assert "not a regular file" in refusal({"out": tmp_path / name}, overwrite=True)
    with pytest.raises(UserError, match="not a regular file"):
        write_text(tmp_path / name, "new")
    assert (tmp_path / "pipe").is_fifo() and (tmp_path / "loop").is_symlink()


def test_outputs_that_would_lose_something_are_refused(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    old.write_text("work")
    os.link(old, tmp_path / "other name")
    assert "overwrite=true" in refusal({"out": old})
    assert "is an input" in refusal({"out": tmp_path / "other name"}, inputs=[None, old], overwrite=True)
    assert "written for out= too; choose another scores=" in refusal({"out": [new], "links": None, "scores": new})
    assert "is a folder" in refusal({"out": tmp_path}, overwrite=True)
    assert "not a writable folder" in refusal({"out": old / "inside"})
    assert "is in use" in refusal({"out": tmp_path}, folders=True)
    assert "is in use" in refusal({"out": old}, folders=True)
    assert names(tmp_path) == ["old", "other name"]


def test_a_job_that_writes_nothing_leaves_no_folders(tmp_path):
    with claim_outputs({"out": tmp_path / "a" / "b" / "out.tsv"}):
        pass
    assert names(tmp_path) == []


@pytest.mark.slow
def test_a_second_command_is_refused_and_clears_up_once_the_first_is_killed(tmp_path):
    out = tmp_path / "out.tsv"
    job = (
        "import sys, pathlib; from isogloss.files import *; out = pathlib.Path(sys.argv[1])\n"
        "with claim_outputs({'out': out}), whole_file(out) as file: file.write_text('half'); print(flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", job, out], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        first.stdout.readline()
        assert "another command is writing" in refusal({"out": out}, overwrite=True)
        write_text(tmp_path / "neighbour", "text")
        assert [file.read_text() for file in tmp_path.glob("*/out.tsv")] == ["half"]
        first.kill()
    with claim_outputs({"out": tmp_path / "next.tsv"}):
        pass
    assert names(tmp_path) == ["neighbour"]


def test_a_file_saved_in_a_folder_meanwhile_stays(tmp_path):
    out = tmp_path / "model"
    out.mkdir()
    with claim_outputs({"out": out}, folders=True), whole_folder(out) as folder:
        write_text(folder / "pooling" / "config", "ours")
        (out / "notes").write_text("theirs")
    assert [(out / name).read_text() for name in ("notes", "pooling/config")] == ["theirs", "ours"]
    with whole_folder(out) as folder:
        write_text(folder / "pooling" / "config", "newer")
    assert [(out / name).read_text() for name in ("notes", "pooling/config")] == ["theirs", "newer"]
    assert names(tmp_path) == ["model"]


@pytest.mark.parametrize(("whole", "inside"), [(whole_file, ""), (whole_folder, "README.md")])
def test_neither_is_lost_when_the_same_name_is_saved_meanwhile(tmp_path, whole, inside):
    out = tmp_path / "out"
    with (
        pytest.raises(UserError, match=r"the result is in .*2-out"),
        claim_outputs({"out": out}, folders=bool(inside)),
        whole(out) as scratch,
    ):
        (scratch / inside).write_text("ours")
        (out / inside).parent.mkdir(exist_ok=True)
        (out / inside).write_text("theirs")
    assert [(tmp_path / name / inside).read_text() for name in ("out", "2-out")] == ["theirs", "ours"]


def _hidden_by_torch(_):
    try:
        raise OSError(errno.ENOSPC, "full")
    except OSError:
        raise RuntimeError("unexpected pos 64 vs 0")  # noqa: B904


def _quoted_by_rust(_):
    raise Exception(f"Error while serializing: I/O error: {os.strerror(errno.ENOSPC)} (os error 28)")


def _in_a_nested_write(folder):
    with whole_file(folder / "config.json") as scratch:
        raise OSError(errno.ENOSPC, "full", str(scratch))


@pytest.mark.parametrize("fail", [_hidden_by_torch, _quoted_by_rust, _in_a_nested_write])
def test_a_full_disk_is_reported_with_the_users_path(tmp_path, fail):
    with pytest.raises(OSError, match="make room") as caught, whole_folder(tmp_path / "model") as folder:
        fail(folder)
    assert (caught.value.errno, caught.value.filename) == (errno.ENOSPC, str(tmp_path / "model"))
    assert names(tmp_path) == []


def test_an_error_about_another_file_keeps_its_name(tmp_path):
    with pytest.raises(FileNotFoundError) as caught, scratch_folder(tmp_path / "out"):
        (tmp_path / "input").read_text()
    assert caught.value.filename == str(tmp_path / "input")


def test_a_files_digest_is_the_one_that_runs_have_stored(tmp_path):
    content = bytes(range(256)) * 5000
    (tmp_path / "file").write_bytes(content)
    assert file_digest(tmp_path / "file") == xxhash.xxh3_128_hexdigest(content)


def test_two_jobs_in_one_process_cannot_share_an_output(tmp_path):
    with claim_outputs({"out": tmp_path / "out"}):
        assert "another command is writing" in refusal({"out": tmp_path / "sub" / ".." / "out"})
