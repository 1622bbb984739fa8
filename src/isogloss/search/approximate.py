"""Approximate neighbours through FAISS, tuned on a sample until they reach a stated recall."""

from typing import NamedTuple, cast

import numpy as np
import torch

from isogloss.arrays import row_blocks
from isogloss.progress import progress
from isogloss.search.exact import NOTHING, Neighbours, neighbours
from isogloss.search.views import MatrixView

SAMPLE = 1000  # queries to tune on, and as many others to measure on
LEAST_KEYS = 1000  # with fewer, there is too little to train an index on
MAX_RESCORED = 512


class SearchParameters(NamedTuple):
    nprobe: int  # inverted lists searched for each query
    rescored: int  # candidates that are then scored in float32


class IvfIndex:
    """Keys in inverted lists (IVF), as 4-bit product codes: a sixteenth of their float32 size."""

    def __init__(self, keys: MatrixView, *, show_progress: bool | None = False) -> None:
        import faiss

        self.keys = keys
        self.nlist = max(1, min(int(8 * len(keys) ** 0.5), len(keys) // 40))
        parts = keys.width if keys.width % 2 else keys.width // 2
        index = faiss.index_factory(keys.width, f"IVF{self.nlist},PQ{parts}x4fsr", faiss.METRIC_INNER_PRODUCT)
        self.index = cast(faiss.IndexIVF, index)
        self.index.cp.niter = 6
        self.index.train(keys.unit(np.sort(_sample(len(keys), max(40 * self.nlist, LEAST_KEYS)))).numpy())
        with progress("indexing", total=len(keys), unit="vectors", show=show_progress) as bar:
            for rows in row_blocks(len(keys), 65_536):
                self.index.add(keys.unit(rows).numpy())
                bar.update(rows.stop - rows.start)

    def search(
        self, queries: MatrixView, k: int, parameters: SearchParameters, *, show_progress: bool | None = False
    ) -> Neighbours:
        """Where the probed lists hold fewer than `k` keys, the rest have row -1."""
        found = Neighbours(np.empty((len(queries), k), np.float32), np.empty((len(queries), k), np.int64))
        self.index.nprobe = parameters.nprobe
        with progress("searching", total=len(queries), unit="vectors", show=show_progress) as bar:
            for rows in row_blocks(len(queries), 16_384):
                block = queries.unit(rows)
                candidates = torch.from_numpy(self.index.search(block.numpy(), parameters.rescored)[1])
                scores, places = self._cosines(block, candidates).topk(k)
                found.scores[rows], found.rows[rows] = scores.numpy(), candidates.gather(1, places).numpy()
                bar.update(len(block))
        return found

    def tune(self, queries: MatrixView, k: int, *, recall: float, max_nprobe: int) -> tuple[SearchParameters, float]:
        """The parameters that reach `recall` on a sample, or else the last tried, and their recall on another."""
        drawn = _sample(len(queries), 2 * SAMPLE)
        sample = MatrixView(queries.unit(drawn).numpy(), queries.name)
        truth = neighbours(sample, self.keys, k, device="cpu").scores
        tuning, held_out = np.arange(0, len(drawn), 2), np.arange(min(1, len(drawn) - 1), len(drawn), 2)

        def measure(parameters: SearchParameters, rows: np.ndarray = tuning) -> float:
            # By score, not by row, so that a key which ties with a true neighbour counts as one.
            return float((self.search(sample.take(rows), k, parameters).scores >= truth[rows, -1:] - 1e-6).mean())

        goal = recall + 2 * (recall * (1 - recall) / len(tuning)) ** 0.5  # two standard errors to spare
        parameters = SearchParameters(min(4, max_nprobe), 2 * k)
        reached = measure(parameters)
        while reached < min(goal, 1):
            more_lists = parameters._replace(nprobe=min(2 * parameters.nprobe, max_nprobe))
            more_candidates = parameters._replace(rescored=2 * parameters.rescored)
            steps = [more_lists] if more_lists != parameters else []
            if more_candidates.rescored <= MAX_RESCORED:
                steps.append(more_candidates)
            if not steps:
                break
            reached, parameters = max((measure(step), step) for step in steps)
        return parameters, measure(parameters, held_out)

    def _cosines(self, queries: torch.Tensor, candidates: torch.Tensor) -> torch.Tensor:
        cosines = torch.empty(candidates.shape)
        for run in row_blocks(len(queries), max(1, 8192 // candidates.shape[1])):
            keys = self.keys.unit(candidates[run].clamp(min=0).flatten().numpy()).unflatten(0, (-1, cosines.shape[1]))
            cosines[run] = keys.mul_(queries[run, None]).sum(dim=2)
        return cosines.masked_fill_(candidates < 0, NOTHING)


def _sample(count: int, size: int) -> np.ndarray:
    return np.random.default_rng(0).choice(count, min(size, count), replace=False)
