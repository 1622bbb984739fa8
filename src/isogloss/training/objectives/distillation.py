"""Distillation: the student's vectors for a sentence and its translation are pulled to the teacher's."""

from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from isogloss.encoders.batch import TokenBatch, send
from isogloss.encoders.network import Network
from isogloss.errors import UserError
from isogloss.training.objectives.base import Objective
from isogloss.training.objectives.loss import Loss, TeacherVectors
from isogloss.training.teachers.teacher import Teacher


class Distillation(Objective[TeacherVectors]):
    def __init__(
        self, teacher: Teacher, loss: Loss, device: torch.device, dtype: torch.dtype, *, centred: bool = False
    ) -> None:
        """`centred` compares directions from the teacher's mean, as a model with an n-gram residual does."""
        super().__init__(device, dtype)
        self.teacher, self.loss, self.centred = teacher, loss, centred

    def targets(self, pairs: np.ndarray, number: int) -> Callable[[np.ndarray], TeacherVectors]:
        distinct, rows = self.teacher.vectors(pairs)
        # Distinct sentences come in the order of their hashes, so the first few are a random sample.
        vectors = send(torch.from_numpy(distinct), self.device).float()

        def at(places: np.ndarray) -> TeacherVectors:
            targets = vectors[send(torch.from_numpy(rows[places // 2]), self.device)]
            return TeacherVectors(targets, vectors, self.teacher.widths)

        return at

    def forward(self, student: Network, sentences: TokenBatch, words: Tensor, targets: TeacherVectors) -> Tensor:
        vectors = student(sentences, self.dtype, words=words)
        if self.centred:
            mean = targets.negatives.mean(dim=0)
            vectors = F.normalize(F.normalize(vectors) - mean) * len(mean) ** 0.5
            own, others = F.normalize(targets.targets - mean), F.normalize(targets.negatives - mean)
            targets = TeacherVectors(own, others, targets.widths)
        losses = self.loss(vectors, targets)
        if losses.shape != (len(sentences),):
            name = type(self.loss).__name__
            raise UserError(f"{name} gave a tensor of shape {list(losses.shape)}; return one loss for each sentence")
        return losses
