"""What a kind of student has to provide."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import torch
from sentence_transformers import SentenceTransformer

from isogloss.training.data.store import PairStore
from isogloss.training.settings import TrainSettings


@dataclass(frozen=True)
class BuildContext:
    settings: TrainSettings
    pairs: PairStore
    device: torch.device
    tokenizer: bytes | None
    """The tokenizer.json of the checkpoint that is being resumed, for a student that learns its vocabulary."""


@dataclass
class Student(ABC):
    """Its fields are the `student.*` keys."""

    name: str | None = None

    @abstractmethod
    def build(self, context: BuildContext) -> SentenceTransformer:
        """The untrained model: a transformer with pooling, or a BiLSTM. A resumed run builds it again."""
