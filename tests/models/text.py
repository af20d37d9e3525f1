"""Sentence embeddings."""

from functools import partial
from traceback import extract_tb

import numpy as np
from clika import OutOfProfile
from engines import Array, Engine, Profile
from sources import hub_file
from tokenizers import Tokenizer
from trial import Check, Pair, Result, Setup, largest_error, require

MINILM = "Xenova/all-MiniLM-L6-v2"
PROFILE = Profile({"batch_size": (1, 1, 8), "sequence_length": (1, 128, 512)})
SENTENCES = [
    "The harbour was quiet before dawn, and the fishing boats had not yet gone out.",
    "A compiler turns source text into instructions that a processor can carry out.",
    "She added two eggs to the flour and stirred until the batter was smooth.",
    "Heavy rain closed the mountain road for the third time this winter.",
    "The museum's new wing holds paintings that have never been shown in public.",
    "Interest rates fell in March, although few economists had expected them to.",
]
STORY = " ".join(SENTENCES * 8)


def tokenized(texts: list[str], length: int) -> dict[str, Array]:
    tokenizer = Tokenizer.from_file(str(hub_file(MINILM, "tokenizer.json")))
    tokenizer.enable_truncation(length)
    tokenizer.enable_padding(length=length)
    rows = tokenizer.encode_batch(texts)
    return {
        "input_ids": np.array([row.ids for row in rows], np.int64),
        "attention_mask": np.array([row.attention_mask for row in rows], np.int64),
        "token_type_ids": np.array([row.type_ids for row in rows], np.int64),
    }


def encode(inputs: dict[str, Array], engine: Engine) -> Array:
    return engine(inputs)["last_hidden_state"]


def require_refusal(pair: Pair) -> None:
    refusal = None
    try:
        pair.clika(tokenized([STORY], 513))
    except OutOfProfile as error:
        at_bind = any(frame.name == "_bind" for frame in extract_tb(error.__traceback__))
        refusal = at_bind, error.extent, error.max
    require(refusal == (True, 513, 512), "513 tokens were not refused at bind")


def minilm(setup: Setup) -> Result:
    pair = setup.open(hub_file(MINILM, "onnx/model.onnx"), PROFILE)
    errors = []
    for length in (3, 128, 512):
        for texts in ([STORY], [STORY, "", *SENTENCES[:2]]):
            errors.append(largest_error(*pair.run(partial(encode, tokenized(texts, length)))))
        require_refusal(pair)
    task = partial(encode, tokenized([STORY], 128))
    errors.append(largest_error(*pair.run(task)))
    return pair.result(task, float(np.max(errors)), 1e-4, "513 tokens refused at bind")


def quantized_minilm(setup: Setup) -> Result:
    """A value on the edge between two steps may round either way, so the measure is the embeddings' cosine distance."""
    pair = setup.open(hub_file(MINILM, "onnx/model_quantized.onnx"), PROFILE)
    distances = []
    for texts, length in (([STORY], 3), (SENTENCES, 32), ([STORY], 128), ([STORY], 512)):
        inputs = tokenized(texts, length)
        mask = inputs["attention_mask"][..., None]
        found, expected = ((states * mask).sum(axis=1) for states in pair.run(partial(encode, inputs)))
        lengths = np.linalg.norm(found, axis=1) * np.linalg.norm(expected, axis=1)
        distances += list(1 - (found * expected).sum(axis=1) / lengths)
    return pair.result(partial(encode, tokenized([STORY], 128)), float(np.max(distances)), 1e-2, "cosine distance")


CHECKS: dict[str, Check] = {"minilm": minilm, "minilm-int8": quantized_minilm}
