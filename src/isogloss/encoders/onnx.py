"""Encoding with an exported ONNX file, through ONNX Runtime on the CPU."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

from isogloss.encoders.batch import lay_out
from isogloss.encoders.encoder import Encoder
from isogloss.encoders.network import Network
from isogloss.encoders.tokens import Tokens
from isogloss.errors import UserError, first_line
from isogloss.files import digest, file_digest

FILE = "model.int8.onnx"
OUTPUT = "sentence_embedding"


def padded(network: Network, tokens: Tokens) -> dict[str, torch.Tensor]:
    """The graph's inputs, each [sentences, tokens]."""
    return lay_out(tokens, "padded", pad_id=network.pad_id).grids()


class OnnxEncoder(Encoder):
    """`model` is the sentence-transformers model beside the file at `path`, and only tokenises."""

    def __init__(self, model: SentenceTransformer, path: Path) -> None:
        import onnxruntime

        super().__init__(model, name=str(path), precision="float32")
        self.path = path
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        try:
            self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors have no common base
            raise UserError(f"{path} could not be loaded ({first_line(error)}); export it again") from error
        inputs, outputs = (
            [end.name for end in ends] for ends in (self._session.get_inputs(), self._session.get_outputs())
        )
        expected = lay_out(Tokens(np.array([0]), np.array([0, 1])), "padded", pad_id=0).grids()
        if self.network is None or (inputs, outputs) != (list(expected), [OUTPUT]):
            raise UserError(f"{path} is not from isogloss-export; make one with onnx=true, or give its folder")

    def fingerprint_with(self, call_state: str | None) -> str:
        return digest(super().fingerprint_with(call_state), file_digest(self.path))

    def _run_all(self, network: Network, batches: list[Tokens]) -> Iterator[torch.Tensor]:
        for tokens in batches:
            (vectors,) = self._session.run(None, {name: grid.numpy() for name, grid in padded(network, tokens).items()})
            yield torch.from_numpy(vectors)
