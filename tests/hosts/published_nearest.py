"""The embedding example on the published MiniLM. tools/dev/check-nearest runs this; pytest does not collect it."""

import subprocess
import unicodedata
from pathlib import Path

import pytest
import small_models
from huggingface_hub import hf_hub_download
from test_nearest import assert_ranks_as_the_peers_do, file_of, parse_ids
from tokenizers import Tokenizer

MINILM = "Xenova/all-MiniLM-L6-v2"
PAGES = sorted((Path(__file__).parents[2] / "docs").glob("*.md"))
MANUAL = list(dict.fromkeys(line.strip() for page in PAGES for line in page.read_text().split("\n") if line.strip()))


def fetch(repository, *names):
    return [Path(hf_hub_download(repository, name)) for name in names][0].parent


def published_tokenizer(folder):
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.padding = tokenizer.truncation = None
    compiled = tokenizer.compile()

    def tokenize(text):
        *start, closing = compiled.encode(text).ids
        return [*start[:255], closing]

    return tokenize


def nearest(examples, folder, texts, *arguments):
    command = [examples / "example-nearest", folder, "-", *arguments]
    return subprocess.run(command, input=file_of(texts), stdout=subprocess.PIPE, check=True).stdout.decode()


def is_settled(character):
    """The two libraries know different versions of Unicode, which agree on these."""
    category = unicodedata.ucd_3_2_0.category(character)
    return category == unicodedata.category(character) and category not in ("Cn", "Cs") and character not in "\0\n\r"


@pytest.mark.parametrize("repository", [MINILM, "google-bert/bert-base-cased"])
def test_tokens_are_hugging_faces(examples, repository):
    folder = fetch(repository, "vocab.txt", "tokenizer.json")
    texts = MANUAL + [f"a{character}b {character}" for character in map(chr, range(0x30000)) if is_settled(character)]
    found, tokenize = parse_ids(nearest(examples, folder, texts, "--tokens")), published_tokenizer(folder)
    assert [ascii(text) for text, ids in zip(texts, found, strict=True) if ids != tokenize(text)] == []


def test_the_nearest_sentences_are_onnx_runtimes(examples):
    folder = fetch(MINILM, "vocab.txt", "tokenizer.json", "onnx/model.onnx")
    sentences, queries = (
        [*MANUAL[:99], "A kitten sleeps on the rug."],
        ["The cat is napping.", "How is memory bounded?"],
    )
    printed = nearest(examples, folder, sentences, *queries)
    session = small_models.reference(folder / "onnx/model.onnx")
    assert_ranks_as_the_peers_do(printed, sentences, queries, published_tokenizer(folder), session)
    assert printed.splitlines()[1].endswith(sentences[-1])
