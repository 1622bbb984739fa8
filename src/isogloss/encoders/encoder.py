"""Sentences to unit vectors."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from sentence_transformers import SentenceTransformer
from tqdm import tqdm

from isogloss.encoders.architectures import network_of
from isogloss.encoders.calibration import can_quantize, int8_layers
from isogloss.encoders.fingerprints import call_state_of, model_fingerprint, weights_fingerprint
from isogloss.encoders.layers import Layers
from isogloss.encoders.network import Network
from isogloss.encoders.tokens import Tokens
from isogloss.encoders.transformer import TransformerNetwork
from isogloss.errors import UserError
from isogloss.hardware import keep_freed_memory, one_to_a_core, pick_dtype
from isogloss.progress import progress

_CHUNK = 16_384  # sentences tokenised and sorted together
_CPU_BATCH_TOKENS = 768  # activations stay in the cache
_GPU_BATCH_TOKENS = 32_768
_LEAST_INT8_TOKENS = 128  # for fewer, int8's extra operations cost more than its products save


class Encoder:
    """Encodes with a sentence-transformers `model`. Make a new one after the model's weights have changed."""

    def __init__(self, model: SentenceTransformer, *, name: str, precision: str = "auto") -> None:
        keep_freed_memory()
        self.model, self.name = model, name
        self.device: torch.device = model.device
        self.dtype = pick_dtype(precision, self.device)
        self.network = network_of(model)
        self.stored_call_state = call_state_of(model)
        self._asked_int8 = precision == "int8"
        self._tries_int8 = precision in ("auto", "int8") and can_quantize(self.network, self.dtype)
        if self._asked_int8 and not self._tries_int8:
            raise UserError("precision=int8 needs a BERT-like model and a CPU with bfloat16; try precision=auto")
        self.width: int = model.get_embedding_dimension()
        self.sentences_cut = 0  # to the model's length limit, so far

    @cached_property
    def fingerprint(self) -> str:
        """A name for everything that decides the vectors, but the precision."""
        return self.fingerprint_with(None)

    def fingerprint_with(self, call_state: str | None) -> str:
        return model_fingerprint(self.model, self._weights_fingerprint, call_state)

    @cached_property
    def _weights_fingerprint(self) -> str:
        return weights_fingerprint(self.model)

    @cached_property
    def exact(self) -> "Encoder":
        """The same model in float32."""
        return self if self.dtype == torch.float32 else Encoder(self.model, name=self.name, precision="float32")

    def encode(self, sentences: str | Iterable[str], *, show_progress: bool | None = False) -> np.ndarray:
        """A float32 row of unit length for each sentence, in order; for a lone string, its one vector."""
        return self.embed(sentences, unit=True, show_progress=show_progress)

    def embed(self, sentences: str | Iterable[str], *, unit: bool, show_progress: bool | None = False) -> np.ndarray:
        """Like `encode`, with the scaling to unit length left to the caller's choice."""
        if isinstance(sentences, str):
            return self.embed([sentences], unit=unit)[0]
        distinct: dict[str, int] = {}
        rows = [distinct.setdefault(_checked(text, row), len(distinct)) for row, text in enumerate(sentences)]
        vectors = np.empty((len(distinct), self.width), np.float32)
        if self.model.training:
            self.model.eval()
        with torch.inference_mode(), progress("encoding", total=len(distinct), unit="lines", show=show_progress) as bar:
            for places, block in self._blocks(list(distinct), bar):
                truncated = block[:, : self.width]  # to the model's truncate_dim
                vectors[places] = (F.normalize(truncated, dim=1) if unit else truncated).cpu().numpy()
        return vectors if len(distinct) == len(rows) else vectors[rows]

    @property
    def arithmetic(self) -> str:
        """What the model's products run in, for more than a few sentences: int8, bfloat16 or float32."""
        return "int8" if self._int8 else str(self.dtype).removeprefix("torch.")

    @cached_property
    def _int8(self) -> Layers | None:
        if self._tries_int8 and isinstance(self.network, TransformerNetwork):
            return int8_layers(self.network, always=self._asked_int8)
        return None

    @cached_property
    def _frozen(self) -> object:
        return self.network.freeze(self.dtype) if self.network else None

    def _blocks(self, texts: list[str], bar: tqdm) -> Iterator[tuple[np.ndarray, torch.Tensor]]:
        """Row numbers in `texts` and their vectors, a chunk at a time."""
        chunks = [texts[start : start + _CHUNK] for start in range(0, len(texts), _CHUNK)]
        if self.network is None:
            for number, chunk in enumerate(chunks):
                block = self.model.encode(chunk, convert_to_tensor=True, show_progress_bar=False)
                yield number * _CHUNK + np.arange(len(chunk)), block.float()
                bar.update(len(chunk))
            return
        for number, (tokens, cut) in enumerate(_tokenized(self.network, chunks)):
            self.sentences_cut += int(cut.sum())
            groups, blocks = self._groups(tokens), []
            for block in self._run_all(self.network, [tokens.take(rows) for rows in groups]):
                blocks.append(block)
                bar.update(len(block))
            yield number * _CHUNK + np.concatenate(groups), torch.cat(blocks)

    def _run_all(self, network: Network, batches: list[Tokens]) -> Iterator[torch.Tensor]:
        is_worth_it = self._asked_int8 or sum(len(tokens.ids) for tokens in batches) >= _LEAST_INT8_TOKENS
        frozen = (is_worth_it and self._int8) or self._frozen

        @torch.inference_mode()
        def run(tokens: Tokens) -> torch.Tensor:
            return network(network.collate(tokens, self.dtype).to(self.device), self.dtype, frozen=frozen)

        # Only our own forward passes are known to be safe on several threads.
        return one_to_a_core(run, batches) if frozen and self.device.type == "cpu" else map(run, batches)

    def _groups(self, tokens: Tokens) -> list[np.ndarray]:
        """Batches of sentences of like length, longest first."""
        budget = _CPU_BATCH_TOKENS if self.device.type == "cpu" else _GPU_BATCH_TOKENS
        lengths = tokens.lengths
        order = np.argsort(-lengths, kind="stable")
        groups, start = [], 0
        while start < len(order):
            size = max(1, budget // max(1, lengths[order[start]]))
            groups.append(order[start : start + size])
            start += size
        return groups


def _checked(text: object, row: int) -> str:
    if not isinstance(text, str):
        raise UserError(f"sentence {row} is {text!r:.40}, not text; give encode() a list of strings")
    return text


def _tokenized(network: Network, chunks: list[list[str]]) -> Iterator[tuple[Tokens, np.ndarray]]:
    """Each chunk's tokens, made on another thread while the chunk before it is encoded."""
    if len(chunks) < 2:
        yield from map(network.tokenize, chunks)
        return
    with ThreadPoolExecutor(1) as worker:
        pending = worker.submit(network.tokenize, chunks[0])
        for chunk in chunks[1:]:
            ready, pending = pending.result(), worker.submit(network.tokenize, chunk)
            yield ready
        yield pending.result()
