"""Whitening, and ridge regression from sparse features."""

import torch
from scipy import sparse
from torch import Tensor

from isogloss.encoders.ngram_residual import product

_SHRINKAGE = 2.0  # of the mean eigenvalue, added to each
_PENALTY = 3.0
_TOLERANCE = 0.02  # of the targets' norm
_MOST_ITERATIONS = 30


def whitening(vectors: Tensor) -> tuple[Tensor, Tensor]:
    """The mean of `vectors` [n, d], and a matrix that evens out their variance part of the way (ZCA)."""
    mean = vectors.mean(dim=0)
    centred = (vectors - mean).double()
    values, axes = torch.linalg.eigh(centred.T @ centred / len(vectors))
    shrunk = values.clamp(min=0) + _SHRINKAGE * values.mean().clamp(min=1e-12)
    return mean, ((axes * (shrunk.mean() / shrunk).sqrt()) @ axes.T).float()


def sparse_ridge(features: sparse.csr_array, targets: Tensor, penalty: float = _PENALTY) -> Tensor:
    """The weights [features, d] that best map `features` [n, features] to `targets` [n, d].

    Conjugate gradients solve the dual form, in time and memory that grow with n and not with its square.

    >>> sparse_ridge(sparse.csr_array([[1.0, 0.0], [0.0, 2.0]]), torch.tensor([[4.0], [10.0]]), 1).round().tolist()
    [[2.0], [4.0]]
    """
    transposed = features.T.tocsr()
    solution, remainder, direction = torch.zeros_like(targets), targets.clone(), targets.clone()
    squares = remainder.square().sum(dim=0)
    enough = _TOLERANCE**2 * squares.sum()
    for _ in range(_MOST_ITERATIONS):
        if squares.sum() <= enough:
            break
        image = product(features, product(transposed, direction)).add_(direction, alpha=penalty)
        step = squares / (direction * image).sum(dim=0).clamp(min=1e-30)
        solution.addcmul_(direction, step)
        remainder.addcmul_(image, -step)
        squares, former = remainder.square().sum(dim=0), squares
        direction.mul_(squares / former.clamp(min=1e-30)).add_(remainder)
    return product(transposed, solution)
