"""A transformer with pooling as a `Network`."""

from functools import cached_property

import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Normalize, Pooling, Transformer
from torch import Tensor, nn
from transformers import PreTrainedModel

from isogloss.encoders.attention import has_flash_attention
from isogloss.encoders.batch import TokenBatch, lay_out
from isogloss.encoders.layers import Layers, can_pack, first_position
from isogloss.encoders.network import Network, prompt_of
from isogloss.encoders.tokens import Tokens

_LONGEST = 8192  # for models that state no limit
_SLOT_STEP = 16


class TransformerNetwork(Network[Layers]):
    @staticmethod
    def runs(model: SentenceTransformer) -> bool:
        """Whether `model` is a transformer over plain tokenised text, then pooling."""
        first = model[0]
        return (
            type(first) is Transformer
            and first.backend == "torch"
            and list(first.modality_config) == ["text"]
            and not first.processing_kwargs
            and len(model) > 1
            and type(model[1]) is Pooling
        )

    def __init__(self, model: SentenceTransformer) -> None:
        super().__init__(model)
        self.packs = (
            can_pack(self.transformer)
            and (model[1].pooling_mode == "mean" or (model[1].pooling_mode == "cls" and model[1].include_prompt))
            and all(type(module) in (Dense, Normalize) for module in list(model)[2:])
        )
        positions = getattr(self.transformer.config, "max_position_embeddings", None) or -1
        usable = positions - first_position(self.transformer) if positions > 0 else _LONGEST
        model.max_seq_length = min(model.max_seq_length or usable, usable)

    @property
    def transformer(self) -> PreTrainedModel:
        return self.model[0].auto_model

    @property
    def table(self) -> nn.Embedding:
        return self.transformer.get_input_embeddings()

    @cached_property
    def unpooled(self) -> int:
        """How many of each sentence's first tokens pooling leaves out: the prompt's, in some models."""
        prompt = prompt_of(self.model)
        if self.model[1].include_prompt or not prompt:
            return 0
        return self.model.preprocess([""], prompt=prompt)["prompt_length"]

    def collate(self, tokens: Tokens, dtype: torch.dtype, *, width_step: int = 1, training: bool = False) -> TokenBatch:
        if not self.packs:
            return super().collate(tokens, dtype)
        config = self.transformer.config
        head_width = config.hidden_size // config.num_attention_heads
        if has_flash_attention(self.table.weight.device, dtype, head_width):
            return lay_out(tokens, "flat", pad_id=self.pad_id)
        # A CPU's flat layout is slow to take gradients through, and gains nothing for a lone sentence.
        if self.table.weight.is_cpu and not training and len(tokens) > 1 and tokens.lengths.all():
            return lay_out(tokens, "flat", pad_id=self.pad_id, width_step=_SLOT_STEP)
        return lay_out(tokens, "packed", pad_id=self.pad_id, width_step=width_step)

    def freeze(self, dtype: torch.dtype) -> Layers | None:
        with torch.no_grad():
            return Layers(self.transformer, dtype=dtype, frozen=True) if self.packs else None

    def _pooled(
        self, batch: TokenBatch, dtype: torch.dtype, words: Tensor | None, frozen: Layers | None
    ) -> tuple[Tensor, int]:
        if not self.packs:
            return self._run_padded(batch, dtype, words), 2
        layers = frozen or Layers(self.transformer, dtype=dtype, frozen=False)
        cls_only = self.model[1].pooling_mode == "cls"
        states = layers(self.table(batch.ids) if words is None else words, batch, cls_only=cls_only)
        if cls_only:
            return states, 2
        sentence_ids, lengths = batch.sentence_ids, batch.lengths
        if self.unpooled:
            sentence_ids = sentence_ids.masked_fill(batch.positions < self.unpooled, len(batch))
            lengths = lengths - self.unpooled
        sums = states.new_zeros(len(batch) + 1, states.shape[1]).index_add_(0, sentence_ids, states)
        return sums[:-1] / lengths.clamp(min=1).unsqueeze(1), 2

    def _run_padded(self, batch: TokenBatch, dtype: torch.dtype, words: Tensor | None) -> Tensor:
        # A hook, not inputs_embeds: some models derive positions from the ids.
        hook = self.table.register_forward_hook(lambda _, __, rows: rows if words is None else words.view_as(rows))
        with hook, torch.autocast(batch.ids.device.type, dtype=torch.bfloat16, enabled=dtype == torch.bfloat16):
            features = self.model[0](batch.grids())
        features |= {"token_embeddings": features["token_embeddings"].float(), "prompt_length": self.unpooled}
        return self.model[1](features)["sentence_embedding"]
