"""A sentence encoder with a linear model of character n-grams added to its vectors, for each language that it learned.

isogloss copies this file into such a model's folder, where sentence-transformers loads it. So it imports nothing of
isogloss, and only libraries that sentence-transformers depends on.
"""

import json
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import regex
import torch
import torch.nn.functional as F
from safetensors.torch import load_file, save_file
from scipy import sparse
from scipy.special import expit
from sentence_transformers import SentenceTransformer
from sentence_transformers.base.modules import InputModule
from torch import Tensor, nn

ENCODER = "encoder"  # the subfolder with the plain model
CONFIG, WEIGHTS = "ngram_residual.json", "ngram_residual.safetensors"

_SIZES = range(2, 6)
_LONGEST = 4096  # characters of a sentence that are read
_EVIDENCE = 0.25  # of an n-gram's log odds that counts, since n-grams overlap
_TOKEN = regex.compile(r"[\p{L}\p{M}]+|\p{N}+|\S")
_WORD = regex.compile(r"[\p{L}\p{M}]+")
_ACCENTS = regex.compile("[\u0300-\u036f]")  # and not the vowel signs of other scripts
_STRAY_CAPITAL = regex.compile(r"(?<=\p{Ll})[\p{Lu}--\p{ASCII}](?!\p{Ll}{3})", regex.VERSION1)


def without_accents(text: str) -> str:
    """
    >>> without_accents("Wòlof ë ӑ कि")
    'Wolof e а कि'
    """
    return (
        text if text.isascii() else unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", text)))
    )


@dataclass(frozen=True)
class Spelling:
    """One way to write a language that people type in several.

    >>> Spelling({"ă": "ӑ", "ç": "ҫ", "a": "а"}, alphabet="ҫаклпт")("ăçтa Java")
    'ӑҫта Java'
    """

    lookalikes: dict[str, str] = field(default_factory=dict)
    """The language's own letter for each of another alphabet that is typed in its place."""
    alphabet: str = ""
    """A word with letters beyond these and the look-alikes is foreign, and keeps its own."""
    keeps_accents: bool = True

    def __call__(self, text: str) -> str:
        text = unicodedata.normalize("NFC", text)
        if not self.lookalikes.keys().isdisjoint(text):
            text = _WORD.sub(self._respelled, text)
        return text if self.keeps_accents else _STRAY_CAPITAL.sub(lambda found: found[0].lower(), without_accents(text))

    def _respelled(self, word: regex.Match[str]) -> str:
        ours = "".join(self.lookalikes.get(letter, letter) for letter in word[0])
        return ours if all(letter in self.alphabet for letter in without_accents(ours)) else word[0]


def ngrams_of(token: str) -> list[str]:
    """
    >>> ngrams_of("ab")
    [' a', 'ab', 'b ', ' ab', 'ab ', ' ab ']
    """
    padded = f" {token} "
    return [padded[start : start + size] for size in _SIZES for start in range(len(padded) - size + 1)]


def tokens_of(text: str) -> list[str]:
    """Words, numbers and other signs, in lower case and without accents."""
    return _TOKEN.findall(without_accents(text[:_LONGEST].lower()))


def _rows(rows: Sequence[Sequence[int]], width: int) -> sparse.csr_array:
    bounds = np.cumsum([0, *map(len, rows)])
    columns = np.fromiter(chain.from_iterable(rows), np.int32, bounds[-1])
    return sparse.csr_array((np.ones(len(columns), np.float32), columns, bounds), shape=(len(rows), width))


def count_ngrams(texts: Sequence[str], columns: Mapping[str, int]) -> sparse.csr_array:
    """How often each text holds each n-gram. One more column counts all the others."""
    tokens: dict[str, int] = {}
    by_text = [[tokens.setdefault(token, len(tokens)) for token in tokens_of(text)] for text in texts]
    other = len(columns)
    by_token = [[columns.get(ngram, other) for ngram in ngrams_of(token)] for token in tokens]
    return _rows(by_text, len(tokens)) @ _rows(by_token, other + 1)


def tfidf(counts: sparse.csr_array, idf: np.ndarray) -> sparse.csr_array:
    """Rows of unit length, in which each unknown n-gram counts as a rare one of its own, and is then left out."""
    weights = counts.sorted_indices()
    unknown = weights.indices == len(idf) - 1
    weights.data = np.where(unknown, np.sqrt(weights.data), 1 + np.log(weights.data)) * idf[weights.indices]
    lengths = np.sqrt(weights.power(2).sum(axis=1))
    weights.data *= ~unknown / np.repeat(lengths, np.diff(weights.indptr))
    return weights


def product(rows: sparse.csr_array, table: Tensor) -> Tensor:
    """`rows @ table`."""
    ids, bounds = (torch.from_numpy(array).to(table.device, torch.int64) for array in (rows.indices, rows.indptr))
    weights = torch.from_numpy(rows.data).to(table)
    return F.embedding_bag(ids, table, bounds, mode="sum", per_sample_weights=weights, include_last_offset=True)


class Language(nn.Module):
    """What tells one language's sentences from others, and what is added to their vectors."""

    # Each has a row for each n-gram, and one more for unknown ones. In the table, that is what every sentence gets.
    idf: Tensor
    log_odds: Tensor
    table: Tensor

    def __init__(self, code: str, spelling: Spelling, ngrams: Sequence[str], **weights: Tensor) -> None:
        super().__init__()
        self.code, self.spelling = code, spelling
        self.columns = {ngram: column for column, ngram in enumerate(ngrams)}
        self.register_buffer("idf", weights["idf"].float())
        self.register_buffer("log_odds", weights["log_odds"].float())
        self.register_buffer("table", weights["table"].half())

    def features(self, counts: sparse.csr_array) -> sparse.csr_array:
        return tfidf(counts, self.idf.float().cpu().numpy())

    def evidence(self, counts: sparse.csr_array) -> np.ndarray:
        """The log odds that each sentence is in this language."""
        return _EVIDENCE * (counts @ self.log_odds.float().cpu().numpy())


class Analysis(NamedTuple):
    texts: list[str]
    """Each in the spelling of its language."""
    features: list[sparse.csr_array]
    """For each language, [sentences, n-grams + 1]."""
    chances: np.ndarray
    """[languages, sentences], that a sentence is in a language. What they leave is that of any other."""


def analyse(languages: Sequence[Language], texts: Sequence[str]) -> Analysis:
    spelled = [[language.spelling(text) for text in texts] for language in languages]
    counts = [count_ngrams(own, language.columns) for language, own in zip(languages, spelled, strict=True)]
    evidence = np.stack([language.evidence(own) for language, own in zip(languages, counts, strict=True)])
    best = evidence.argmax(axis=0)
    chances = expit(evidence) * (np.arange(len(languages))[:, None] == best)
    texts = [
        spelled[number][row] if evidence[number, row] > 0 else unicodedata.normalize("NFC", text)
        for row, (number, text) in enumerate(zip(best.tolist(), texts, strict=True))
    ]
    features = [
        language.features(sparse.diags_array((chance > 1e-3).astype(np.float32), format="csr") @ own)
        for language, own, chance in zip(languages, counts, chances, strict=True)
    ]
    return Analysis(texts, features, chances.astype(np.float32))


class Residual(nn.Module):
    """Centres and whitens an encoder's unit vectors, and adds what the n-grams of their language predict."""

    mean: Tensor
    whitening: Tensor

    def __init__(self, languages: Sequence[Language], *, mean: Tensor, whitening: Tensor) -> None:
        super().__init__()
        self._languages = nn.ModuleList(languages)
        self.register_buffer("mean", mean.float())
        self.register_buffer("whitening", whitening.float())

    @property
    def languages(self) -> list[Language]:
        return [language for language in self._languages if isinstance(language, Language)]

    def whitened(self, vectors: Tensor) -> Tensor:
        return F.normalize((F.normalize(vectors.to(self.mean)) - self.mean) @ self.whitening)

    def additions(self, analysis: Analysis) -> Tensor:
        chances = torch.from_numpy(analysis.chances).to(self.mean)
        parts = zip(self.languages, analysis.features, chances, strict=True)
        each = (chance[:, None] * (product(rows, own.table).float() + own.table[-1]) for own, rows, chance in parts)
        return sum(each, self.mean.new_zeros(()))

    def forward(self, vectors: Tensor, additions: Tensor) -> Tensor:
        return F.normalize(self.whitened(vectors) + additions)

    def config(self) -> str:
        languages = [
            {"code": own.code, "spelling": asdict(own.spelling), "ngrams": list(own.columns)} for own in self.languages
        ]
        return json.dumps({"languages": languages}, ensure_ascii=False)

    def weights(self) -> dict[str, Tensor]:
        return {name.removeprefix("_"): tensor.contiguous() for name, tensor in self.state_dict().items()}

    def save(self, folder: Path) -> None:
        (folder / CONFIG).write_text(self.config(), encoding="utf-8")
        save_file(self.weights(), folder / WEIGHTS)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls.of((folder / CONFIG).read_text(encoding="utf-8"), load_file(folder / WEIGHTS))

    @classmethod
    def of(cls, config: str, weights: Mapping[str, Tensor]) -> Self:
        languages = []
        for number, own in enumerate(json.loads(config)["languages"]):
            prefix = f"languages.{number}."
            its = {name.removeprefix(prefix): t for name, t in weights.items() if name.startswith(prefix)}
            languages.append(Language(own["code"], Spelling(**own["spelling"]), own["ngrams"], **its))
        return cls(languages, mean=weights["mean"], whitening=weights["whitening"])


class NgramResidual(InputModule):
    """The whole model, as the one module of a `SentenceTransformer`."""

    def __init__(self, encoder: SentenceTransformer, residual: Residual) -> None:
        super().__init__()
        self.encoder, self.residual = encoder, residual

    @property
    def tokenizer(self) -> Any:
        return self.encoder.tokenizer

    @property
    def max_seq_length(self) -> int:
        return self.encoder.max_seq_length

    @max_seq_length.setter
    def max_seq_length(self, length: int) -> None:
        self.encoder.max_seq_length = length

    def get_embedding_dimension(self) -> int:
        return len(self.residual.mean)

    def preprocess(self, inputs: Sequence[str], prompt: str | None = None, **options: Any) -> dict[str, Any]:
        analysis = analyse(self.residual.languages, inputs)
        prompt = prompt or self.encoder.prompts.get(self.encoder.default_prompt_name) or None
        features = self.encoder.preprocess(analysis.texts, prompt=prompt, **options)
        return {**features, "ngram_additions": self.residual.additions(analysis)}

    def forward(self, features: dict[str, Any], **options: Any) -> dict[str, Any]:
        encoded = self.encoder({name: value for name, value in features.items() if name != "ngram_additions"})
        return {
            **encoded,
            "sentence_embedding": self.residual(encoded["sentence_embedding"], features["ngram_additions"]),
        }

    def save(self, output_path: str, *arguments: Any, **options: Any) -> None:
        self.encoder.save(str(Path(output_path, ENCODER)), create_model_card=False)
        self.residual.save(Path(output_path))

    @classmethod
    def load(cls, model_name_or_path: str, subfolder: str = "", **options: Any) -> Self:
        hub = {key: options[key] for key in ("token", "cache_folder", "revision", "local_files_only") if key in options}
        folder = Path(cls.load_dir_path(model_name_or_path, subfolder, **hub))
        how = {key: options[key] for key in ("model_kwargs", "trust_remote_code") if key in options}
        return cls(SentenceTransformer(str(folder / ENCODER), device="cpu", **how), Residual.load(folder))
