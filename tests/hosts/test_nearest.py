"""The example from text to embedding, with Hugging Face's tokenizers and ONNX Runtime as its peers."""

import random
import re
import subprocess

import numpy as np
import pytest
import small_models
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
PIECES = [*SPECIAL, "a", "b", "ab", "abab", *"eiσςß日ᄒ!$[]¿", "##ba", *(f"##{end}" for end in "abeiσ\u1161\u11ab€")]
FRAGMENTS = [
    *"aaabbbABeéÉİΣςßẞ日本한!$[]¿€😀#",
    *" \t\u00a0\u2028\u3000\x0b\x85\x7f\u200b\ufeff\ufffd\ue000\u0301",
    *["  ", "ab", "[SEP]", "[MASK]", "[sep]", "##", "a" * 100],
]
SENTENCES = ["a b", "abab e i!", "日 ß", "b b a", "¿e $"]


def peer_tokenizer(pieces, cased=False):
    numbered = {piece: number for number, piece in enumerate(pieces)}
    tokenizer = Tokenizer(models.WordPiece(numbered, unk_token="[UNK]", max_input_chars_per_word=100))  # as in BERT
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=not cased)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.add_special_tokens(SPECIAL)
    compiled = tokenizer.compile()
    return lambda text: [pieces.index("[CLS]"), *compiled.encode(text).ids[:254], pieces.index("[SEP]")]


def file_of(lines):
    return "".join(f"{line}\n" for line in lines).encode()


def parse_ids(printed):
    return [list(map(int, line.split())) for line in printed.splitlines()]


def assert_ranks_as_the_peers_do(printed, sentences, queries, tokenize, session):
    def embed(text):
        ids = np.array([tokenize(text)])
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = session.run(None, {port.name: feed[port.name] for port in session.get_inputs()})[0][0].mean(axis=0)
        return mean / np.linalg.norm(mean)

    vectors = {text: embed(text) for text in [*sentences, *queries]}
    blocks = re.findall(r"(.*)\n" + r" +(\S+)  (.*)\n" * 3, printed)
    assert [block[0] for block in blocks] == (queries or sentences)
    for query, *found in blocks:
        cosines = {text: vectors[text] @ vectors[query] for text in sentences if queries or text != query}
        np.testing.assert_allclose([cosines[text] for text in found[1::2]], np.array(found[::2], float), atol=1e-4)
        np.testing.assert_allclose(np.array(found[::2], float), sorted(cosines.values())[:-4:-1], atol=1e-4)


@pytest.fixture
def nearest(examples, tmp_path):
    (tmp_path / "onnx").mkdir()
    (tmp_path / "onnx/model.onnx").write_bytes(small_models.encoder())

    def run(vocabulary, sentences, *arguments, status=0):
        (tmp_path / "vocab.txt").write_bytes(vocabulary)
        command = [examples / "example-nearest", tmp_path, "-", *arguments]
        result = subprocess.run(command, input=sentences, capture_output=True)
        assert result.returncode == status, result.stderr
        return (result.stderr if status else result.stdout).decode()

    return run


@pytest.mark.parametrize("capitals", [[], ["A", "É", "##B", "##é", "a"]], ids=["uncased", "cased"])
def test_tokens_are_hugging_faces(nearest, capitals):
    dice = random.Random(0)
    texts = ["b" + "".join(dice.choices(FRAGMENTS, k=dice.randrange(12))) for _ in range(2000)]
    texts += ["a" * 100, "a" * 101, "a " * 254, "aa " * 200, "\u200b"]
    tokenize = peer_tokenizer(PIECES + capitals, cased=bool(capitals))
    assert parse_ids(nearest(file_of(PIECES + capitals), file_of(texts), "--tokens")) == list(map(tokenize, texts))


@pytest.mark.parametrize("queries", [[], ["B a", "日本"]])
def test_the_nearest_sentences_are_found_across_batches(nearest, queries):
    dice = random.Random(1)
    lengths = [dice.randrange(1, 9) for _ in range(70)] + [dice.randrange(1, 300) for _ in range(30)]
    sentences = list(dict.fromkeys(" ".join(dice.choices(PIECES[5:21], k=length)) for length in lengths))
    printed = nearest(file_of(PIECES), file_of(sentences), *queries)
    session = small_models.reference(small_models.encoder())
    assert_ranks_as_the_peers_do(printed, sentences, queries, peer_tokenizer(PIECES), session)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\n", b"\r"),
        lambda text: text.rstrip(),
        lambda text: text + b"\n \n",
    ],
    ids=["bom", "crlf", "cr", "no final newline", "blank lines"],
)
def test_files_may_be_saved_in_other_ways(nearest, resave):
    vocabulary, sentences = file_of(PIECES[1:6]), file_of(SENTENCES)
    for arguments in ([], ["--tokens"]):
        assert nearest(resave(vocabulary), resave(sentences), *arguments) == nearest(vocabulary, sentences, *arguments)


def test_what_cannot_be_read_is_named(nearest):
    vocabulary, sentences = file_of(PIECES), file_of(SENTENCES)
    assert "-: line 2 is not UTF-8" in nearest(vocabulary, "a\ncafé\n".encode("cp1252"), status=1)
    assert "vocab.txt: line 1 is not UTF-8" in nearest("[UNK]\n".encode("utf-16-le"), sentences, status=1)
    assert "not UTF-8" in nearest(vocabulary, sentences, b"\xe9", status=1)
    assert "no line is [CLS]" in nearest(b"[UNK]\n", sentences, status=1)
    assert "no sentences" in nearest(vocabulary, b"\n", status=1)
