"""Language models, with their caches linked."""

import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from clika import Decoder
from engines import Array, Arrays, Engine, Profile
from sources import hub_file
from tokenizers import Tokenizer
from trial import EXPORTERS, Check, Result, Setup, require, scaled_error

DISTILGPT2 = "distilbert/distilgpt2"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "The lighthouse keeper climbed the stairs every evening, because"
TOKEN_COUNT = 50
PROFILE = Profile({"batch_size": (1, 1, 1)}, decoder=Decoder((0, 128, 1023), (1, 1, 128), 1024))


def greedy(prompt: list[int], count: int, others: Callable[[int, int], Arrays], engine: Engine) -> Array:
    """The logits behind each generated token. others gives the remaining inputs for a past and a step."""
    past, step, rows = 0, prompt, []
    for _ in range(count):
        rows.append(engine({"input_ids": np.array([step])} | others(past, len(step)))["logits"][0, -1])
        past, step = past + len(step), [int(rows[-1].argmax())]
    return np.stack(rows)


def mask_and_positions(past: int, step: int) -> Arrays:
    return {"attention_mask": np.ones((1, past + step), np.int64), "position_ids": np.arange(past, past + step)[None]}


def example_tokens(setup: Setup, path: Path, prompt: list[int]) -> list[int]:
    command = [setup.build / "bin/example-decoder", path, TOKEN_COUNT, *prompt]
    printed = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout
    return list(map(int, printed.split()))


def decoder(repository: str, exporter: str, setup: Setup, *, four_bit: bool = False) -> Result:
    path = setup.cache.export("decoder", repository, exporter)
    if four_bit:
        path = setup.cache.four_bit(path)
    pair = setup.open(path, PROFILE)
    prompt = Tokenizer.from_file(str(hub_file(repository, "tokenizer.json"))).encode(PROMPT).ids
    task = partial(greedy, prompt, TOKEN_COUNT, mask_and_positions)
    found, expected = pair.run(task)
    tokens = expected.argmax(axis=1).tolist()
    require(found.argmax(axis=1).tolist() == tokens, "the tokens differ")
    require(example_tokens(setup, path, prompt) == tokens, "the example host's tokens differ")
    return pair.result(task, scaled_error(found, expected), 1e-4, f"the same {TOKEN_COUNT} tokens")


CHECKS: dict[str, Check] = {
    **{f"distilgpt2-{exporter}": partial(decoder, DISTILGPT2, exporter) for exporter in EXPORTERS},
    **{f"smollm2-{exporter}": partial(decoder, SMOLLM, exporter) for exporter in EXPORTERS},
    "smollm2-q4": partial(decoder, SMOLLM, "script", four_bit=True),
}
