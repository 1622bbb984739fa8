"""A benchmark of your own: is a sentence nearer to its paraphrase than to its negation?

isogloss-evaluate ckpt=runs/first negation._target_=examples.benchmark.Negation negation.path=triples.tsv

Each line of the file is a sentence, a paraphrase and a negation, with tabs between them.
"""

from isogloss.evaluation.benchmark import Benchmark, Model, Request, Scores
from isogloss.settings import UserPath

type Triples = list[list[str]]


class Negation(Benchmark[Triples]):
    path: UserPath  # each field is a key

    def load(self, request: Request) -> Triples:
        return [line.split("\t") for line in self.path.read_text(encoding="utf-8").splitlines()]

    def score(self, sets: Triples, model: Model) -> Scores:
        sentences, paraphrases, negations = (model.encoder.encode(column) for column in zip(*sets, strict=True))
        is_right = (sentences * paraphrases).sum(axis=1) > (sentences * negations).sum(axis=1)
        return {"accuracy": 100 * float(is_right.mean())}
