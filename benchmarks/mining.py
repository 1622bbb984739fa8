"""Time mining against its peer, in one run. On a CPU the peer is FAISS.

    python benchmarks/mining.py exact --sizes 1000 20000 100000 --widths 384 1024
    python benchmarks/mining.py scale --size 1000000

The vectors are synthetic: sentences in topics, topics in a cone, and a translation planted for one in ten.
"""

import argparse
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch
from shapes import spread

import isogloss
from isogloss.arrays import row_blocks
from isogloss.distributed import peak_memory_gb
from isogloss.hardware import pick_device
from isogloss.mining.margins import margin_scores, neighbourhood_means
from isogloss.mining.mine import mine
from isogloss.mining.retrieval import retrieve
from isogloss.search.exact import Neighbours, neighbours
from isogloss.tables import table

K = 4
PLANTED_EVERY = 10


def fill(source, target):
    """Unrelated rows have a cosine near 0.1, those of a topic 0.45, and planted pairs 0.5 to 0.9."""
    size, width = source.shape
    generator = torch.Generator().manual_seed(0)

    def draw(count):
        return torch.randn(count, width, generator=generator)

    # Like a real encoder's, the variance falls off over directions, and those are not the axes.
    decay = (torch.arange(width) + 20.0) ** -0.5
    mixing = (decay / decay.norm())[:, None] * torch.linalg.qr(draw(width)).Q
    topics = 0.32 * draw(1) @ mixing + 0.6 * draw(max(10, size // 200)) @ mixing
    for rows in row_blocks(size, 1000 * PLANTED_EVERY):
        count = rows.stop - rows.start
        x, y = (
            topics[torch.randint(len(topics), (count,), generator=generator)] + 0.74 * draw(count) @ mixing
            for _ in "xy"
        )
        originals = x[::PLANTED_EVERY]
        noise = 0.5 + 1.2 * torch.rand(len(originals), 1, generator=generator)
        y[::PLANTED_EVERY] = originals + noise * draw(len(originals)) @ mixing
        source[rows], target[rows] = (torch.nn.functional.normalize(side).numpy() for side in (x, y))


def faiss_flat(queries, keys, device):
    import faiss

    index = faiss.IndexFlatIP(keys.shape[1])
    index.add(keys)
    return Neighbours(*index.search(queries, K))


def torch_topk(queries, keys, device, dtype=torch.float32):
    queries, keys = (torch.from_numpy(side).to(device).to(dtype) for side in (queries, keys))
    rows = max(1, (2**30 if device.type == "cuda" else 2**24) // len(keys))
    scores, found = zip(*((block @ keys.T).topk(K) for block in queries.split(rows)), strict=True)
    return Neighbours(torch.cat(scores).float().cpu().numpy(), torch.cat(found).cpu().numpy())


def peers(device):
    if device.type == "cuda":
        return {"torch float32": torch_topk, "torch float16": lambda *sides: torch_topk(*sides, torch.float16)}
    return {"FAISS flat": faiss_flat} if find_spec("faiss") else {"torch float32": torch_topk}


def mine_with(search, source, target, device):
    found = search(source, target, device), search(target, source, device)
    return retrieve(*found, margin="ratio", retrieval="max", k=K)


def timed(function, *arguments, **options):
    """The result, and the median seconds of as many calls as fill a second."""
    seconds = []
    while sum(seconds) < 1:
        start = time.perf_counter()
        result = function(*arguments, **options)
        seconds.append(time.perf_counter() - start)
    return result, float(np.median(seconds))


def as_set(pairs):
    return set(zip(pairs.source.tolist(), pairs.target.tolist(), strict=True))


def exact(options):
    device, rows = pick_device(options.device), []
    warm = np.random.default_rng(0).standard_normal((2, 1000, 64), dtype=np.float32)
    mine(*warm, device=device)
    for search in peers(device).values():
        mine_with(search, *warm, device)
    for width in options.widths:
        for size in options.sizes:
            source, target = np.empty((2, size, width), np.float32)
            fill(source, target)
            for name, search in peers(device).items():
                ours, theirs = [], []
                for _ in range(options.runs):
                    pairs, seconds = timed(mine, source, target, index="exact", device=device)
                    expected, its_seconds = timed(mine_with, search, source, target, device)
                    ours, theirs = [*ours, seconds], [*theirs, its_seconds]
                same = len(as_set(pairs) & as_set(expected)) / max(len(pairs), len(expected))
                ratios = spread(np.divide(theirs, ours))
                rows.append([size, width, spread(ours, 3), name, spread(theirs, 3), ratios, f"{same:.3%}"])
                print(*rows[-1], sep="  ", file=sys.stderr)
    print(table(["a side", "width", "seconds", "peer", "its seconds", "times as fast", "same pairs"], rows))


def exact_forward(source, target, rows):
    """The target that exact forward ratio retrieval gives each source in `rows`."""
    near = neighbours(source[rows], target, K)
    target_means = neighbourhood_means(neighbours(target[near.rows.ravel()], source, K)).reshape(-1, K)
    best = margin_scores(near.scores, neighbourhood_means(near)[:, None], target_means).argmax(axis=1)
    return near.rows[np.arange(len(rows)), best]


def scale(options):
    """Mine files, in a process of its own so that its peak memory can be read."""
    with tempfile.TemporaryDirectory(dir=options.folder) as name:
        folder, shape = Path(name), (options.size, options.width)
        source, target = (np.lib.format.open_memmap(folder / f"{s}.npy", "w+", np.float32, shape) for s in ("a", "b"))
        fill(source, target)
        real = 0
        for vectors, path in zip((source, target), options.real, strict=False):
            real = len(aligned := np.load(path))
            vectors[:real] = aligned
        for side, vectors in (("a", source), ("b", target)):
            vectors.flush()
            (folder / side).write_text("".join(f"sentence {side} {row}\n" for row in range(options.size)))
        planted = np.union1d(np.arange(real), np.arange(0, options.size, PLANTED_EVERY))
        sample = np.random.default_rng(0).choice(planted, min(1000, len(planted)), replace=False)
        findable = sample[exact_forward(source, target, sample) == sample].tolist()

        rows = []
        for index in options.indexes:
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                start = time.perf_counter()
                pairs, peak = pool.submit(mine_folder, folder, index).result()
                seconds = time.perf_counter() - start
            right = set(pairs.source[pairs.source == pairs.target].tolist())
            used = "exact" if pairs.recall is None else "approximate"
            rows.append(
                [options.size, index, used, seconds, peak, 100 * len(right.intersection(findable)) / len(findable)]
            )
    print(table(["a side", "index", "used", "seconds", "peak GB", f"% of {len(findable)} that exact finds"], rows))


def mine_folder(folder, index):
    files = {"source": "a", "target": "b", "source_vectors": "a.npy", "target_vectors": "b.npy", "out": "pairs.tsv"}
    paths = {key: folder / name for key, name in files.items()}
    return isogloss.mine_files(**paths, index=index, threshold=None, overwrite=True).pairs, peak_memory_gb()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    first = commands.add_parser("exact", help="exact mining beside the peer")
    first.add_argument("--sizes", type=int, nargs="+", default=[1000, 20_000, 100_000])
    first.add_argument("--widths", type=int, nargs="+", default=[384, 1024])
    first.add_argument("--runs", type=int, default=3)
    first.add_argument("--device", default="auto")
    first.set_defaults(run=exact)
    second = commands.add_parser("scale", help="time, memory and recall of isogloss-mine on large files (Linux)")
    second.add_argument("--size", type=int, default=1_000_000)
    second.add_argument("--width", type=int, default=384)
    second.add_argument("--indexes", nargs="+", default=["auto"], choices=["auto", "exact", "approximate"])
    second.add_argument("--real", nargs=2, default=[], metavar="NPY", help="real aligned vectors, as the first rows")
    second.add_argument("--folder", help="where the vectors are written for the time being")
    second.set_defaults(run=scale)
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
