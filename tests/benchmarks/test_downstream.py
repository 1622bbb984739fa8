import random
import runpy
from collections import Counter
from pathlib import Path

import pytest

from tests import tiny

FOLDER = Path(__file__).parents[2] / "benchmarks" / "downstream"


@pytest.fixture
def downstream(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    return runpy.run_path(str(FOLDER / "__main__.py"))


def pairs(count, language, seed=0):
    return [(text, tiny.translate(text, language)) for text in tiny.sentences(count, seed)]


def test_rows_are_spoiled_as_they_are_labelled(downstream):
    good, foreign = pairs(2000, "swh"), pairs(2000, "kat", seed=1)
    rows = downstream["spoil"](good, foreign)
    shares = {kind: count / len(rows) for kind, count in Counter(row[2] for row in rows).items()}
    stated = {"clean": 0.3, "misaligned": 0.3, "copied": 0.1, "wrong language": 0.15, "truncated": 0.15}
    assert shares == pytest.approx(stated, abs=0.03)
    for (english, other, kind), (_, right) in zip(rows, good, strict=True):
        assert (other == right) == (kind == "clean")
        assert (other == english) == (kind == "copied")
        assert other.endswith("ka") == (kind == "wrong language")
        assert kind != "truncated" or right.startswith(other)


@pytest.mark.slow
def test_a_users_crawl_is_selected_by_meaning_and_loses_its_test_pairs(downstream, train, run_command, tmp_path):
    train("trainer.max_steps=100")
    english = tiny.sentences(1250, seed=3)
    test = tiny.write_pairs(tmp_path / "test.tsv", english[:50], "swh")
    others = [*english[:650], *random.Random(0).sample(english[650:], 600)]
    rows = [f"{a}\t{tiny.translate(b, 'swh')}\n" for a, b in zip(english, others, strict=True)]
    (crawl := tmp_path / "crawl.tsv").write_text("".join(random.Random(0).sample(rows, len(rows))))
    files = "--pairs", crawl, "--languages", "eng", "pam", "--ckpt", tmp_path / "run"
    sizes = "--words", 2500, "--width", 48, "--layers", 1, "--steps", 200, "--vocabulary", 300
    result = run_command(downstream["main"], *files, *sizes, "--test", test, "--methods", "random", "margin")
    assert result.out.startswith("1,200 pairs")
    at_random, by_margin = (line.split() for line in result.out.splitlines()[-2:])
    assert all(2490 < int(row[1].replace(",", "")) <= 2500 for row in (at_random, by_margin))
    assert float(by_margin[-6]) > float(at_random[-6]) + 5  # chrF
    assert "not the crawl" in run_command(downstream["main"], *files, "--test", crawl).code
