"""What a run says of its data before training."""

import logging
import re
from collections.abc import Sequence

from isogloss.encoders.network import Network
from isogloss.tables import table
from isogloss.training.data.dataset import Dataset

logger = logging.getLogger(__name__)

_SAMPLE = 500
# Han, kana, Thai, Lao, Tibetan, Myanmar and Khmer are written without spaces, so each character counts as a word.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\s{_UNSPACED}]+")


def log_summary(dataset: Dataset, student: Network) -> None:
    store, rows = dataset.store, []
    for corpus in store.corpora:
        dropped = ", ".join(f"{reason}: {count:,}" for reason, count in corpus.dropped.items())
        cost = token_cost(student, store.sample(corpus, _SAMPLE).target) if corpus.size else ("", "")
        rows.append([corpus.language, corpus.name, corpus.size, corpus.held_out, *cost, dropped])
    rows.append(["all", "", store.size, sum(corpus.held_out for corpus in store.corpora), "", "", ""])
    logger.info(table(["language", "corpus", "pairs", "validation", "tokens a word", "unknown %", "dropped"], rows))
    tests = sum(corpus.dropped.get("test sentence", 0) for corpus in store.corpora)
    logger.info(f"Removed {tests:,} pairs that hold a test sentence.")
    for corpus in store.corpora:
        if corpus.misaligned:
            runs = ", ".join(f"{first:,} to {last:,}" for first, last in corpus.misaligned)
            logger.info(
                f"In {corpus.name} ({corpus.language}), pairs {runs} look misaligned and were dropped. "
                "If they are right, give drop_misaligned=false."
            )
    for language, pairs in dataset.benchmarks.get("test", {}).items():
        logger.info(f"The test files in {language} are kept out, and {len(pairs):,} of their pairs are scored.")
    for file in dataset.passed_over:
        logger.info(f"Passed over: {file}")


def token_cost(student: Network, sentences: Sequence[str]) -> tuple[float, float]:
    """Tokens a word, and the percentage of tokens that are unknown."""
    rows = student.tokenizer(list(sentences), add_special_tokens=False, verbose=False)["input_ids"]
    count = max(1, sum(map(len, rows)))
    words = max(1, sum(len(_WORD.findall(sentence)) for sentence in sentences))
    return count / words, 100 * sum(row.count(student.tokenizer.unk_token_id) for row in rows) / count
