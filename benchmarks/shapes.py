"""What the benchmarks share: real models or random ones of the same shape, sentences, and ways to time them."""

import multiprocessing
import os
import platform
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path
from unittest.mock import patch

import numpy as np

from isogloss.distributed import peak_memory_gb

# An expert would stop glibc from returning large blocks to the system, as isogloss does for itself.
ALLOCATOR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**34)}
BATCH = 64  # pairs in a training step
NAMES = {
    "teacher": "sentence-transformers/all-MiniLM-L6-v2",
    "minilm": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "labse": "sentence-transformers/LaBSE",
}
# vocabulary, width, layers, pooling
_SHAPES = {
    "teacher": (30_522, 384, 6, "mean"),
    "minilm": (250_037, 384, 12, "mean"),
    "labse": (501_153, 768, 12, "cls"),
}
_WORDS = 30_000


def random_model(name: str, folder: Path) -> str:
    import torch
    import transformers
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Pooling, Transformer

    transformers.logging.disable_progress_bar()
    torch.manual_seed(0)
    size, width, layers, pooling = _SHAPES[name]
    config = transformers.BertConfig(
        vocab_size=size, hidden_size=width, num_hidden_layers=layers, intermediate_size=4 * width
    )
    transformers.BertModel(config).save_pretrained(folder / name / "plain")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *(f"w{number}" for number in range(_WORDS))]
    transformers.BertTokenizer(vocab={word: row for row, word in enumerate(words)}).save_pretrained(
        folder / name / "plain"
    )
    modules = [Transformer(str(folder / name / "plain"), max_seq_length=128), Pooling(width, pooling)]
    SentenceTransformer(modules=modules, device="cpu").save(str(folder / name / "model"), create_model_card=False)
    return str(folder / name / "model")


def random_sentences(count: int, *, seed: int, median: float = 11) -> list[str]:
    """Zipf-distributed words of one token each, in sentences of log-normal length."""
    rng = np.random.default_rng(seed)
    lengths = np.clip(rng.lognormal(np.log(median), 0.75, count).astype(int), 1, 126)
    words = np.split(rng.zipf(1.1, lengths.sum()) % _WORDS, np.cumsum(lengths)[:-1])
    return [" ".join(f"w{word}" for word in sentence.tolist()) for sentence in words]


def hardware() -> str:
    import torch

    name = torch.cuda.get_device_name() if torch.cuda.is_available() else f"{os.cpu_count()} {platform.machine()} cores"
    return f"{name}, torch {torch.__version__}"


def apart(function, *arguments, **variables: str) -> tuple:
    """The result of a call in a new process with those environment variables, and that process's peak GB."""
    with patch.dict(os.environ, variables), ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_measured, function, *arguments).result()


def _measured(function, *arguments) -> tuple:
    with redirect_stdout(sys.stderr):
        return function(*arguments), peak_memory_gb()


def spread(values: list[float], digits: int = 1) -> str:
    """The median and the range."""
    return f"{np.median(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"


def operations(network, sentences: list[str]) -> int:
    """In the linear layers of one forward pass."""
    weights = [weight for name, weight in network.transformer.named_parameters() if ".layer." in name]
    return 2 * sum(weight.numel() for weight in weights if weight.ndim == 2) * len(network.tokenize(sentences)[0].ids)


def peak() -> str:
    """The best speed of a large matrix product, in the floating-point type that isogloss would pick."""
    import torch

    from isogloss.encoders.kernels import Linear
    from isogloss.hardware import pick_device, pick_dtype

    device, times = pick_device(), []
    size, dtype = 8192 if device.type == "cuda" else 2048, pick_dtype("auto", device)
    matrix = torch.randn(size, size, device=device, dtype=dtype)
    product = Linear(matrix, matrix[0], dtype=dtype, frozen=True)
    for _ in range(12):
        started = now()
        product(matrix)
        times.append(now() - started)
    return f"Products peak at {2 * size**3 / min(times) / 1e9:,.0f} GFLOP/s in {str(dtype).removeprefix('torch.')}."


def now() -> float:
    """The time, once a GPU has done what it was given."""
    import torch

    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()
