import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from isogloss.files import cached_folder, write_text


@pytest.fixture
def builds():
    return []


@pytest.fixture
def entry(builds):
    def build(folder):
        builds.append(folder)
        write_text(folder / "part" / "vectors", "0123456789")

    return lambda: cached_folder("kind", "key", build)


@pytest.mark.parametrize("name", ["part/vectors", ".sizes"])
@pytest.mark.parametrize("damage", [os.unlink, lambda path: os.truncate(path, 0), lambda path: os.truncate(path, 4)])
def test_a_damaged_entry_is_rebuilt(entry, builds, name, damage):
    damage(entry() / name)
    assert (entry() / "part" / "vectors").read_text() == "0123456789"
    assert len(builds) == 2
    assert [path.name for path in entry().parent.iterdir()] == ["key"]


def test_an_entry_can_be_filled_in_place(entry):
    (entry() / "part" / "vectors").write_text("9876543210")
    assert (entry() / "part" / "vectors").read_text() == "9876543210"


def test_many_that_ask_at_once_build_once(entry, builds):
    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(lambda _: entry(), range(6)))) == 1
    assert len(builds) == 1
