"""Distillation losses, as components."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from torch import Tensor, nn

from isogloss import losses
from isogloss.training.settings import LossSettings, TrainSettings


class TeacherVectors(NamedTuple):
    """Each row has unit length."""

    targets: Tensor  # [n, d], the teacher's vector for each sentence's source
    negatives: Tensor  # [m, d], those of up to 8,192 distinct sources in random order, the targets among them
    widths: list[int]  # of each teacher's part of a vector


class Loss(nn.Module, ABC):
    @abstractmethod
    def forward(self, vectors: Tensor, teacher: TeacherVectors) -> Tensor:
        """[n] losses for the student's `vectors` [n, d], which are not normalised.

        One for each sentence, so that a batch can be split over passes and processes exactly.
        """


class DistillationLoss(Loss):
    """A weighted sum of mean squared error, InfoNCE, and the divergence from the last teacher's similarities."""

    def __init__(
        self, mse: float, contrastive: float, similarity: float, temperature: float, negatives: int, same_above: float
    ) -> None:
        super().__init__()
        self.mse, self.contrastive, self.similarity = mse, contrastive, similarity
        self.temperature, self.negatives, self.same_above = temperature, negatives, same_above

    def forward(self, vectors: Tensor, teacher: TeacherVectors) -> Tensor:
        sides = vectors, teacher.targets, teacher.negatives[: self.negatives]
        each = self.mse * losses.squared_error(vectors, teacher.targets)
        if self.similarity:
            each = each + self.similarity * losses.similarity_gap(*(side[:, -teacher.widths[-1] :] for side in sides))
        if self.contrastive:
            each = each + self.contrastive * losses.info_nce(
                *sides, temperature=self.temperature, same_above=self.same_above
            )
        return each


def build_loss(settings: TrainSettings) -> Loss:
    config = settings.loss.model_dump(by_alias=True) if isinstance(settings.loss, LossSettings) else settings.loss
    return settings.build(config, Loss, key="loss")  # type: ignore[type-abstract]
