"""Which of our networks runs a model."""

from sentence_transformers import SentenceTransformer

from isogloss.encoders.network import Network
from isogloss.encoders.recurrent import RecurrentNetwork
from isogloss.encoders.transformer import TransformerNetwork


def network_of(model: SentenceTransformer) -> Network | None:
    """None for a model that can only be called whole."""
    if TransformerNetwork.runs(model):
        return TransformerNetwork(model)
    return RecurrentNetwork(model) if RecurrentNetwork.runs(model) else None
