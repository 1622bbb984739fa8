"""What a user of the peers would write in place of our commands, tuned: bfloat16 and eager attention.

python commands.py MODEL tatoeba FOLDER LANGUAGE...
python commands.py MODEL mine SOURCE TARGET OUT
"""

import sys
from pathlib import Path

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.evaluation import TranslationEvaluator


def batch_size(sentences: list[str]) -> int:
    """The quickest of those that `encoding.py` tries."""
    return 16 if np.mean([len(text) for text in sentences]) > 80 else 64


def lines(path: Path | str) -> list[str]:
    return Path(path).read_text(encoding="utf-8").split("\n")[:-1]


def tatoeba(model: SentenceTransformer, folder: str, *languages: str) -> None:
    for code in languages:
        sides = [lines(Path(folder, f"tatoeba.{code}-eng.{side}")) for side in ("eng", code)]
        print(code, TranslationEvaluator(*sides, batch_size=batch_size(sides[0]))(model))


def mine(model: SentenceTransformer, source: str, target: str, out: str) -> None:
    """Ratio margin and max retrieval, over FAISS's flat index both ways."""
    import faiss

    texts = [list(dict.fromkeys(lines(path))) for path in (source, target)]
    vectors = [
        model.encode(side, batch_size=batch_size(side), normalize_embeddings=True).astype(np.float32) for side in texts
    ]
    (cosines, found), (back_cosines, back) = (
        faiss.knn(queries, keys, 4, faiss.METRIC_INNER_PRODUCT) for queries, keys in (vectors, vectors[::-1])
    )
    means, back_means = cosines.mean(1), back_cosines.mean(1)
    margins = 2 * cosines / (means[:, None] + back_means[found])
    back_margins = 2 * back_cosines / (back_means[:, None] + means[back])
    pairs = [(margins[row, best], row, found[row, best]) for row, best in enumerate(margins.argmax(1))]
    pairs += [(back_margins[row, best], back[row, best], row) for row, best in enumerate(back_margins.argmax(1))]
    used = set()
    with Path(out).open("w", encoding="utf-8") as file:
        for score, first, second in sorted(pairs, reverse=True):
            if used.isdisjoint(sides := {(0, first), (1, second)}):
                used |= sides
                print(score, texts[0][first], texts[1][second], sep="\t", file=file)


if __name__ == "__main__":
    name, job, *arguments = sys.argv[1:]
    encoder = SentenceTransformer(name, model_kwargs={"dtype": torch.bfloat16, "attn_implementation": "eager"})
    {"tatoeba": tatoeba, "mine": mine}[job](encoder, *arguments)
