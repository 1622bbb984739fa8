"""A small translation model, transformers' Marian, trained from scratch in the same way on each selection."""

import io
import random
from collections.abc import Sequence
from itertools import islice

import sentencepiece
import torch
import transformers
from torch.nn.utils.rnn import pad_sequence

from isogloss.hardware import keep_freed_memory, pick_device, pick_dtype
from isogloss.progress import progress

PAD, END = 0, 2
BATCH, LONGEST = 96, 100


def learn_pieces(sentences: Sequence[str], size: int) -> sentencepiece.SentencePieceProcessor:
    model = io.BytesIO()
    ids = {"pad_id": PAD, "unk_id": 1, "eos_id": END, "bos_id": -1}
    options = {"model_type": "bpe", "hard_vocab_limit": False, "minloglevel": 2}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sentences), model_writer=model, vocab_size=size, **ids, **options
    )
    return sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())


class Translator:
    def __init__(self, pieces: sentencepiece.SentencePieceProcessor, *, width: int, layers: int, seed: int) -> None:
        keep_freed_memory()
        torch.manual_seed(seed)
        sizes = {"layers": layers, "attention_heads": max(1, width // 48), "ffn_dim": 2 * width}
        config = transformers.MarianConfig(
            vocab_size=len(pieces),
            d_model=width,
            **{f"{part}_{name}": size for part in ("encoder", "decoder") for name, size in sizes.items()},
            max_position_embeddings=LONGEST + 2,
            activation_function="relu",
            dropout=0.0,  # a run is a few passes over its pairs
            init_std=width**-0.5 / 2,
            scale_embedding=True,
            pad_token_id=PAD,
            decoder_start_token_id=PAD,
            eos_token_id=END,
            forced_eos_token_id=END,
            attn_implementation="eager",
        )
        self.pieces, self.rng, self.device = pieces, random.Random(seed), pick_device()
        self.model = transformers.MarianMTModel(config).to(self.device)
        self.autocast = torch.autocast(
            self.device.type, torch.bfloat16, enabled=pick_dtype("auto", self.device) == torch.bfloat16
        )

    def _ids(self, sentences: Sequence[str]) -> list[torch.Tensor]:
        return [torch.tensor([*ids[: LONGEST - 1], END]) for ids in self.pieces.encode(list(sentences))]

    def _inputs(self, rows: Sequence[torch.Tensor]) -> dict[str, torch.Tensor]:
        ids = pad_sequence(list(rows), batch_first=True, padding_value=PAD).to(self.device)
        return {"input_ids": ids, "attention_mask": ids != PAD}

    def _batches(self, pairs: list[tuple[torch.Tensor, torch.Tensor]]):
        """Pairs of like length, without end."""
        while True:
            self.rng.shuffle(pairs)
            pairs.sort(key=lambda pair: max(map(len, pair)))
            starts = range(0, len(pairs), BATCH)
            yield from (pairs[start : start + BATCH] for start in self.rng.sample(starts, len(starts)))

    def train(self, sources: Sequence[str], targets: Sequence[str], steps: int) -> None:
        optimizer = torch.optim.AdamW(self.model.parameters(), 2e-3, betas=(0.9, 0.98), weight_decay=0.1, fused=True)
        schedule = transformers.get_linear_schedule_with_warmup(optimizer, steps // 8, steps)
        batches = self._batches(list(zip(self._ids(sources), self._ids(targets), strict=True)))
        self.model.train()
        for batch in progress("training", total=steps, unit="steps", iterable=islice(batches, steps)):
            source, target = zip(*batch, strict=True)
            labels = pad_sequence(list(target), batch_first=True, padding_value=-100).to(self.device)
            with self.autocast:
                loss = self.model(**self._inputs(source), labels=labels).loss
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0, foreach=True)
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()

    def translate(self, sentences: Sequence[str]) -> list[str]:
        """Greedily."""
        self.model.eval()
        rows, found = self._ids(sentences), {}
        order = sorted(range(len(rows)), key=lambda row: len(rows[row]))
        for start in range(0, len(order), BATCH):
            some = order[start : start + BATCH]
            limit = min(LONGEST, 2 * len(rows[some[-1]]) + 4)
            with self.autocast:
                ids = self.model.generate(**self._inputs([rows[row] for row in some]), max_length=limit, num_beams=1)
            found |= zip(some, self.pieces.decode(ids.tolist()), strict=True)
        return [found[row] for row in range(len(rows))]
