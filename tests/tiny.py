"""Tiny models and a made-up parallel corpus, so that tests need no download."""

import random
import string

import torch
import transformers
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Normalize, Pooling, Transformer
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

_WORDS = """red green blue old young small tall quiet cat dog bird goat child farmer teacher doctor sees finds wants
takes likes sells brings hides water bread rice milk book stone river house today again slowly here"""
ENGLISH = _WORDS.split()
# Each made-up language writes every English word backwards, with an ending of its own.
ENDINGS = {"swh": "ni", "kat": "ka"}
SPECIAL = ["<s>", "<pad>", "</s>", "<unk>"]


def translate(sentence, language):
    return " ".join(word[::-1] + ENDINGS[language] for word in sentence.split())


def sentences(count, seed=0):
    """Distinct sentences of three to eight words."""
    rng, found = random.Random(seed), {}
    while len(found) < count:
        words = rng.sample(ENGLISH, rng.randint(3, 8))
        found[frozenset(words)] = " ".join(words)
    return list(found.values())


def write_pairs(path, english, language):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{text}\t{translate(text, language)}\n" for text in english), encoding="utf-8")
    return path


def write_pairs_without_english(path, english, spell=str):
    """The two made-up languages side by side, for a file of any other two."""
    rows = ("\t".join(spell(translate(text, language)) for language in ("kat", "swh")) for text in english)
    path.write_text("\n".join(rows) + "\n", encoding="utf-8")
    return path


def write_data(folder):
    """400 training pairs and 41 Tatoeba pairs in each language, and two small STS sets."""
    english = sentences(441)
    (folder / "tatoeba").mkdir(parents=True)
    for language in ENDINGS:
        write_pairs(folder / "parallel" / language / f"made.eng-{language}.tsv", english[:400], language)
        for side, lines in (("eng", english[400:]), (language, [translate(text, language) for text in english[400:]])):
            (folder / "tatoeba" / f"tatoeba.{language}-eng.{side}").write_text("\n".join(lines) + "\n")
    (folder / "sts17").mkdir()
    for name, other in (("en-en", english[420:440]), ("en-sw", [translate(text, "swh") for text in english[420:440]])):
        rows = [f"{a}\t{b}\t{row % 6}\n" for row, (a, b) in enumerate(zip(english[400:420], other, strict=True))]
        (folder / "sts17" / f"{name}.tsv").write_text("".join(rows))
    return folder


def tokenizer():
    characters = string.ascii_lowercase + string.digits
    words = ENGLISH + [translate(word, language) for language in ENDINGS for word in ENGLISH]
    vocabulary = [*SPECIAL, *characters, *(f"##{c}" for c in characters), *string.punctuation, *words]
    backend = Tokenizer(models.WordPiece({token: i for i, token in enumerate(vocabulary)}, unk_token="<unk>"))
    backend.normalizer = normalizers.BertNormalizer()
    backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    backend.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)])
    names = dict(zip(["cls_token", "pad_token", "sep_token", "unk_token"], SPECIAL, strict=True))
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **names)


def build_transformer(folder, architecture="bert", *, width=32, positions=66, seed=0):
    """A plain Hugging Face encoder with random weights."""
    torch.manual_seed(seed)
    words = tokenizer()
    sizes = {"hidden_dim" if architecture == "distilbert" else "intermediate_size": 2 * width}
    config = transformers.AutoConfig.for_model(
        architecture,
        vocab_size=len(words),
        hidden_size=width,
        num_hidden_layers=2,
        num_attention_heads=2,
        max_position_embeddings=positions,
        pad_token_id=1,
        initializer_range=0.1,
        **sizes,
    )
    model = transformers.AutoModel.from_config(config)
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            if name.endswith("bias") or "norm" in name.lower():  # so that leaving one out would show
                parameter.add_(0.03 * torch.randn_like(parameter))
        model.get_input_embeddings().weight.mul_(4)
    model.save_pretrained(folder)
    words.save_pretrained(folder)
    return folder


def build_model(folder, architecture="bert", *, width=32, pooling="mean", dense=False, normalize=True, **options):
    """A sentence-transformers folder with random weights."""
    build_transformer(folder / "plain", architecture, width=width, **options)
    modules = [Transformer(str(folder / "plain")), Pooling(width, pooling)]
    modules += [Dense(width, width)] * dense + [Normalize()] * normalize
    SentenceTransformer(modules=modules, device="cpu").save(str(folder / "model"), create_model_card=False)
    return folder / "model"
