"""Whether a model should run in int8, and the text that sets its ranges."""

import numpy as np
import torch
import torch.nn.functional as F

from isogloss.encoders.int8 import quantize
from isogloss.encoders.layers import Layers
from isogloss.encoders.network import Network
from isogloss.encoders.probes import probes
from isogloss.encoders.transformer import TransformerNetwork
from isogloss.hardware import has_native_bfloat16

_NARROWEST = 256  # below this, the products cost less than turning their inputs into bytes
_MOST_ERROR = 0.01  # squared, as a share of the variance of the vectors


def can_quantize(network: Network | None, dtype: torch.dtype) -> bool:
    if not (isinstance(network, TransformerNetwork) and network.packs and network.table.weight.is_cpu):
        return False
    return dtype == torch.bfloat16 and has_native_bfloat16(torch.device("cpu"))


@torch.inference_mode()
def int8_layers(network: TransformerNetwork, *, always: bool) -> Layers | None:
    """The network's layers in int8; or, unless `always`, none if that is no quicker or would move its vectors much."""
    if not always and network.table.embedding_dim < _NARROWEST:
        return None
    *languages, unseen = probes()
    sentences = [text for language in languages for text in language]
    # Tokens at random, the common ones more often, stand in for every other script.
    rng, tokenizer = np.random.default_rng(0), network.tokenizer
    draws = [len(tokenizer) ** rng.uniform(0.45, 1, count) for count in (1, 2, 3, 5, 8, 12) * 4]
    draws += [ids[:1].repeat(12) for ids in draws]  # attention has nothing to average out in these
    sentences += ["", "7", "Hello", " ".join(sentences[:7]), *(tokenizer.decode(ids.astype(int)) for ids in draws)]
    sample, check = (network.collate(network.tokenize(texts)[0], torch.bfloat16) for texts in (sentences, unseen))

    layers = Layers(network.transformer, dtype=torch.bfloat16, frozen=True)
    before = F.normalize(network(check, torch.bfloat16, frozen=layers))
    quantize(layers, network.table(sample.ids), sample)
    after = F.normalize(network(check, torch.bfloat16, frozen=layers))
    return layers if always or F.mse_loss(after, before) <= _MOST_ERROR * before.var(0).mean() else None
