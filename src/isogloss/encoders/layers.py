"""The forward pass of the BERT family over packed sentences, on a Hugging Face model's own parameters."""

from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from isogloss.encoders.attention import attention
from isogloss.encoders.batch import TokenBatch
from isogloss.encoders.kernels import Linear, Norm, joined


@dataclass(frozen=True)
class _Names:
    """Where an architecture keeps its layers, and the parts of each."""

    layers: str
    query_key_value: tuple[str, str, str]
    attention_output: str
    first_norm: str
    up: str
    down: str
    second_norm: str


_BERT = _Names(
    layers="encoder.layer",
    query_key_value=("attention.self.query", "attention.self.key", "attention.self.value"),
    attention_output="attention.output.dense",
    first_norm="attention.output.LayerNorm",
    up="intermediate.dense",
    down="output.dense",
    second_norm="output.LayerNorm",
)
_DISTILBERT = _Names(
    layers="transformer.layer",
    query_key_value=("attention.q_lin", "attention.k_lin", "attention.v_lin"),
    attention_output="attention.out_lin",
    first_norm="sa_layer_norm",
    up="ffn.lin1",
    down="ffn.lin2",
    second_norm="output_layer_norm",
)
_ARCHITECTURES = {
    "BertModel": _BERT,
    "CamembertModel": _BERT,
    "RobertaModel": _BERT,
    "XLMRobertaModel": _BERT,
    "DistilBertModel": _DISTILBERT,
}


def can_pack(model: PreTrainedModel) -> bool:
    """Whether `Layers` computes just what `model` does. Other models run their own forward pass, padded."""
    config = model.config
    return (
        type(model).__module__.startswith("transformers.models.")
        and type(model).__name__ in _ARCHITECTURES
        and getattr(config, "hidden_act", getattr(config, "activation", None)) == "gelu"
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
        and not getattr(config, "is_decoder", False)
        and not getattr(model, "_hf_peft_config_loaded", False)
    )


def first_position(model: PreTrainedModel) -> int:
    """RoBERTa and its kin count positions from just past the padding id, so XLM-R has 512 usable of 514."""
    table = getattr(getattr(model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    return 0 if padding is None else padding + 1


class Projections(NamedTuple):
    """A layer's own linear modules."""

    query_key_value: tuple[nn.Linear, nn.Linear, nn.Linear]
    attention_output: nn.Linear
    up: nn.Linear
    down: nn.Linear


class Layer:
    def __init__(self, layer: nn.Module, names: _Names, *, dtype: torch.dtype, frozen: bool) -> None:
        others = attrgetter(names.attention_output, names.up, names.down)(layer)
        self.projections = Projections(attrgetter(*names.query_key_value)(layer), *others)
        self.query_key_value = Linear(*joined(self.projections.query_key_value, dtype), dtype=dtype, frozen=frozen)
        self.attention_output, up, down = (Linear(p.weight, p.bias, dtype=dtype, frozen=frozen) for p in others)
        self.feed_forward = lambda states: down(up(states, gelu=True))
        self.first_norm, self.second_norm = (
            Norm(part, dtype=dtype) for part in attrgetter(names.first_norm, names.second_norm)(layer)
        )


class Layers:
    """A model's weights as they are now, in `dtype`. Gradients reach the model unless it is `frozen`."""

    def __init__(self, model: PreTrainedModel, *, dtype: torch.dtype, frozen: bool) -> None:
        names = _ARCHITECTURES[type(model).__name__]
        self.model, self.dtype = model, dtype
        self.hidden_dtype = dtype  # the type of the states between products
        self.layers = [Layer(layer, names, dtype=dtype, frozen=frozen) for layer in attrgetter(names.layers)(model)]

    def __call__(self, words: Tensor, batch: TokenBatch, *, cls_only: bool) -> Tensor:
        """Word vectors [slots, d] to final states [slots, d], or with `cls_only` each sentence's first state."""
        embeddings = self.model.embeddings
        states = words + embeddings.position_embeddings(batch.positions + first_position(self.model))
        if hasattr(embeddings, "token_type_embeddings"):
            states = states + embeddings.token_type_embeddings.weight[0]
        states = embeddings.LayerNorm(states).to(self.hidden_dtype)
        attend = attention(batch, self.model.config.num_attention_heads, self.dtype)
        for layer in self.layers:
            attended = attend(layer.query_key_value(states))
            if cls_only and layer is self.layers[-1]:
                attended, states = attended[batch.starts], states[batch.starts]
            states = layer.first_norm(layer.attention_output(attended).add_(states))
            states = layer.second_norm(layer.feed_forward(states).add_(states))
        return states.float()
