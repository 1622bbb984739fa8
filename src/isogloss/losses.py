"""Distillation losses. Each gives a value for every sentence, so a batch can be split over processes exactly."""

import torch
import torch.nn.functional as F
from torch import Tensor

_SOFTNESS = 0.1  # the temperature at which similarities are compared


def squared_error(vectors: Tensor, targets: Tensor) -> Tensor:
    """Mean squared error (Reimers and Gurevych 2020) between [n, d] vectors and unit `targets` scaled by √d.

    Unscaled, the targets' entries are so small that the quickest way to fit them is to collapse to one point.

    >>> squared_error(torch.tensor([[2.0, 0, 0, 0], [0, 0, 0, 0]]), torch.eye(4)[:2]).tolist()
    [0.0, 1.0]
    """
    return (vectors - targets * targets.shape[1] ** 0.5).square().mean(dim=1)


def info_nce(vectors: Tensor, targets: Tensor, negatives: Tensor, *, temperature: float, same_above: float) -> Tensor:
    """Cross-entropy of picking each vector's own unit target [n, d] from among the unit `negatives` [m, d], by cosine.

    A negative whose cosine with the target passes `same_above` means the same, and is left out.

    >>> east, north = torch.eye(2).split(1)
    >>> round(info_nce(east + north, east, torch.eye(2), temperature=1.0, same_above=0.9).item(), 3)  # log 2
    0.693
    """
    units = F.normalize(vectors, dim=1) / temperature
    own = (units * targets).sum(dim=1, keepdim=True)
    others = (units @ negatives.T).masked_fill(targets @ negatives.T > same_above, -torch.inf)
    return torch.cat([own, others], dim=1).logsumexp(dim=1) - own.squeeze(1)


def similarity_gap(vectors: Tensor, targets: Tensor, others: Tensor) -> Tensor:
    """How differently each vector [n, d] and its target rank the `others` [m, d]: the KL divergence of their softened
    cosines. Unlike `info_nce`, it asks for related sentences to stay as near as the teacher has them.

    >>> east, north = torch.eye(2).split(1)
    >>> [round(similarity_gap(vector, east, torch.eye(2)).item(), 2) for vector in (3 * east, east + north)]
    [0.0, 0.69]
    """
    others = F.normalize(others, dim=1) / _SOFTNESS
    ours, theirs = ((F.normalize(side, dim=1) @ others.T).log_softmax(dim=1) for side in (vectors, targets))
    return F.kl_div(ours, theirs, reduction="none", log_target=True).sum(dim=1)
