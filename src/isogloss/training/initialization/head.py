"""The linear head that takes a student's vectors into the teacher's space."""

from itertools import islice

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Normalize
from torch import Tensor, nn

from isogloss.encoders.encoder import Encoder
from isogloss.training.data.sampler import sampler_for
from isogloss.training.settings import TrainSettings
from isogloss.training.teachers.teacher import Teacher


def split_head(model: SentenceTransformer) -> tuple[list[nn.Module], Dense | None]:
    """A model's modules short of any final `Normalize`, and the linear head among them if they end in one."""
    modules = list(model)
    modules = modules[:-1] if type(modules[-1]) is Normalize else modules
    is_linear = type(modules[-1]) is Dense and isinstance(modules[-1].activation_function, nn.Identity)
    return modules, modules[-1] if is_linear else None


def assembled(modules: list[nn.Module], like: SentenceTransformer) -> SentenceTransformer:
    """A model that shares `modules`, with the device and the prompts of `like`, and vectors of their full width."""
    prompts = {"prompts": like.prompts, "default_prompt_name": like.default_prompt_name}
    return SentenceTransformer(modules=modules, device=str(like.device), **prompts)


def new_head(inputs: int, outputs: int) -> Dense:
    head = Dense(inputs, outputs, activation_function=nn.Identity())
    nn.init.zeros_(head.linear.bias)
    if inputs == outputs:
        nn.init.eye_(head.linear.weight)
    return head


def fit_head(head: Dense, body: SentenceTransformer, teacher: Teacher, settings: TrainSettings) -> None:
    """To both sides of the distinct pairs among the first that the run draws."""
    store, count = teacher.store, settings.head_pairs
    sampler = sampler_for(store, settings)
    positions = np.concatenate(list(islice(sampler.windows(0), -(-count // sampler.window))))[:count]
    pairs = store.rows[np.unique(positions)]
    distinct, rows = teacher.vectors(pairs)
    encoder = Encoder(body, name=settings.student.label, precision=settings.trainer.encoder_precision)
    features = encoder.embed(
        store.sentences(np.concatenate([2 * pairs, 2 * pairs + 1])), unit=False, show_progress=None
    )
    targets = torch.from_numpy(distinct[np.concatenate([rows, rows])]).float()
    weight, bias = ridge(torch.from_numpy(features), targets * teacher.width**0.5)
    head.linear.load_state_dict({"weight": weight, "bias": bias})


def ridge(inputs: Tensor, outputs: Tensor) -> tuple[Tensor, Tensor]:
    """The weight [out, in] and bias that best map `inputs` [n, in] to `outputs` [n, out].

    The penalty is the one with the least leave-one-out error. Where the widths allow, it pulls towards a multiple of
    the identity, so that a student already near the teacher's space, or the first of several, loses nothing to a
    small sample.
    """
    x, y = (inputs - inputs.mean(0)).double(), (outputs - outputs.mean(0)).double()
    prior = torch.eye(x.shape[1], y.shape[1], dtype=x.dtype)
    prior *= ((x @ prior) * y).sum() / x.square().sum().clamp(min=1e-12) if x.shape[1] <= y.shape[1] else 0
    residue = y - x @ prior
    left, singular, right = torch.linalg.svd(x, full_matrices=False)
    projected, power = left.T @ residue, singular.square()

    def left_out_error(penalty: Tensor) -> float:
        kept = power / (power + penalty)
        leverage = left.square() @ kept + 1 / len(x)
        return float(((residue - left @ (kept[:, None] * projected)) / (1 - leverage[:, None])).square().sum())

    penalty = min(power.mean().clamp(min=1e-12) * torch.logspace(-2, 1, 7), key=left_out_error)
    weight = (prior + right.T @ ((singular / (power + penalty))[:, None] * projected)).float()
    return weight.T, outputs.mean(0) - inputs.mean(0) @ weight
