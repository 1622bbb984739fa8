"""Distillation by sentence-transformers' own trainer, with the teacher's vectors ready."""

import random
from collections.abc import Callable
from tempfile import TemporaryDirectory

import datasets
import torch
import transformers
from sentence_transformers import SentenceTransformer, SentenceTransformerTrainer, SentenceTransformerTrainingArguments
from sentence_transformers.sentence_transformer.losses import MSELoss
from shapes import BATCH

from isogloss.hardware import has_native_bfloat16


def train(
    student: str,
    teacher: str,
    pairs: list[tuple[str, str]],
    *,
    attention: str | None,
    after_step: Callable[[], bool | None],
    warm_steps: int = 0,
) -> SentenceTransformer:
    """One pass over `pairs`, after `warm_steps` spare ones, or until `after_step` returns true.

    With `attention`, as an expert would tune it: that kernel, batches of like length and, if native, bfloat16.
    """
    model = SentenceTransformer(student, model_kwargs={"attn_implementation": attention} if attention else None)
    if attention:
        pairs = sorted(pairs, key=lambda pair: sum(map(len, model.tokenizer(list(pair), truncation=True)["input_ids"])))
    english, other = map(list, zip(*pairs, strict=True))
    labels = SentenceTransformer(teacher).encode(english)
    dataset = datasets.Dataset.from_dict({"a": english, "b": other, "label": labels})
    batches = [list(range(start, start + BATCH)) for start in range(0, len(pairs) - BATCH + 1, BATCH)]
    random.Random(0).shuffle(batches)

    class Watch(transformers.TrainerCallback):
        def on_step_end(self, arguments, state, control, **options):
            control.should_training_stop |= bool(after_step())

    class InOrder(SentenceTransformerTrainer):
        def get_batch_sampler(self, *arguments, **options):
            return [*batches[:warm_steps], *batches]

    with TemporaryDirectory() as folder:
        arguments = SentenceTransformerTrainingArguments(
            output_dir=folder,
            per_device_train_batch_size=BATCH,
            num_train_epochs=1,
            learning_rate=2e-5,
            warmup_steps=len(batches) // 10,
            bf16=bool(attention) and has_native_bfloat16(model.device),
            use_cpu=not torch.cuda.is_available(),
            report_to="none",
            save_strategy="no",
            disable_tqdm=True,
        )
        InOrder(model=model, args=arguments, train_dataset=dataset, loss=MSELoss(model), callbacks=[Watch()]).train()
    return model
