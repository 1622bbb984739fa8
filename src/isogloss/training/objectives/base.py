"""What the data module and the training step need of an objective."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from isogloss.encoders.batch import TokenBatch
from isogloss.encoders.network import Network


class Objective[Targets](nn.Module, ABC):
    """Any weights of its own are trained with the student's and kept in checkpoints, but are not in the model."""

    def __init__(self, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__()
        self.device, self.dtype = device, dtype

    @abstractmethod
    def targets(self, pairs: np.ndarray, number: int) -> Callable[[np.ndarray], Targets]:
        """For window `number` of the run, which holds `pairs`, a function from places in it to their targets.

        Place 2i is the source of the window's pair i, and 2i + 1 its translation.
        """

    @abstractmethod
    def forward(self, student: Network, sentences: TokenBatch, words: Tensor, targets: Targets) -> Tensor:
        """A loss for each sentence. `words` holds the embedding in each slot."""
