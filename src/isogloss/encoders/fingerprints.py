"""Names for everything that decides a model's vectors."""

import re

import torch
import xxhash
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer, models
from transformers import PreTrainedTokenizerBase

from isogloss.encoders.network import prompt_of, tokenizer_of
from isogloss.files import digest

# A tokenizer's JSON holds the truncation and padding of its last call.
_CALL_STATE = re.compile(r'"truncation":.*?(?=,"added_tokens":)')
_NO_CALL_STATE = '"truncation":null,"padding":null'


def weights_fingerprint(model: torch.nn.Module) -> str:
    state = xxhash.xxh3_128()
    for name, tensor in sorted(model.state_dict().items()):
        if ".pooler." not in name:  # unused, and random where the stored model has none
            state.update(tensor.cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    return state.hexdigest()


def tokenizer_fingerprint(tokenizer: PreTrainedTokenizerBase, call_state: str | None = None) -> str:
    """The same whether or not the tokenizer has been used. Only `migration` gives a `call_state`."""
    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    if hasattr(backend, "to_str"):
        return digest(_CALL_STATE.sub(lambda _: call_state or _NO_CALL_STATE, backend.to_str(), count=1))
    return digest(type(tokenizer).__name__, getattr(tokenizer, "get_vocab", dict)())


def model_fingerprint(model: SentenceTransformer, weights: str, call_state: str | None = None) -> str:
    """Of its `weights`, vocabulary, modules, length limit, prompt and `truncate_dim`."""
    tokenizer = tokenizer_fingerprint(tokenizer_of(model), call_state)
    modules = [repr(module) for module in list(model)[1:]]
    truncation = [model.truncate_dim] if model.truncate_dim else []
    return digest(weights, tokenizer, modules, model.max_seq_length, prompt_of(model), *truncation)


def call_state_of(model: SentenceTransformer) -> str | None:
    """The truncation and padding that its tokenizer has now, as its JSON gives them, or None for neither."""
    tokenizer = tokenizer_of(model)
    backend, empty = getattr(tokenizer, "backend_tokenizer", tokenizer), Tokenizer(models.BPE())
    if truncation := getattr(backend, "truncation", None):
        empty.enable_truncation(**truncation)
    if padding := getattr(backend, "padding", None):
        empty.enable_padding(**padding)
    return _CALL_STATE.findall(empty.to_str())[0] if truncation or padding else None
