"""A loss of your own: cosine distance to the teacher's vector.

isogloss-train data=starter loss._target_=examples.loss.CosineLoss loss.scale=4
"""

import torch.nn.functional as F
from torch import Tensor

from isogloss.training.objectives.loss import Loss, TeacherVectors


class CosineLoss(Loss):
    def __init__(self, scale: float = 1.0) -> None:
        super().__init__()
        self.scale = scale

    def forward(self, vectors: Tensor, teacher: TeacherVectors) -> Tensor:
        return self.scale * (1 - F.cosine_similarity(vectors, teacher.targets))
