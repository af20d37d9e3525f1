"""Language models, with their caches linked."""

import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from clika import Decoder, Error, InferenceSession, run_together
from engines import Array, Arrays, Engine, Profile
from sources import hub_file
from tokenizers import Tokenizer
from trial import EXPORTERS, Check, Result, Setup, require, scaled_error

DISTILGPT2 = "distilbert/distilgpt2"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "The lighthouse keeper climbed the stairs every evening, because"
TOKEN_COUNT = 50
TURNS = [
    " he",
    " she had",
    " the lamp was",
    " no one else would",
    " ships",
    " it was his",
    " of the",
    " a storm was on its",
]
REPLY_TOKENS = 16
PROFILE = Profile({"batch_size": (1, 1, 1)}, decoder=Decoder((0, 128, 1023), (1, 1, 128), 1024))

Step = Callable[[list[InferenceSession], list[Arrays]], list[Array]]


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


def step_together(sessions: list[InferenceSession], feeds: list[Arrays]) -> list[Array]:
    logits = []
    for result in run_together(sessions, ["logits"], feeds):
        if isinstance(result, Error):
            raise result
        logits.append(result[0])
    return logits


def step_in_turn(sessions: list[InferenceSession], feeds: list[Arrays]) -> list[Array]:
    return [session.run(["logits"], feed)[0] for session, feed in zip(sessions, feeds, strict=True)]


def converse(shared: InferenceSession, past: int, turns: list[list[int]], take_step: Step) -> tuple[Array, float]:
    """The logits of each conversation's greedy reply, and the median time of a token for all."""
    sessions, pasts, rows, seconds = [shared.fork() for _ in turns], [past] * len(turns), [], []
    for _ in range(REPLY_TOKENS):
        steps = list(zip(pasts, turns, strict=True))
        feeds = [{"input_ids": np.array([turn])} | mask_and_positions(seen, len(turn)) for seen, turn in steps]
        start = time.perf_counter()
        rows.append([logits[0, -1] for logits in take_step(sessions, feeds)])
        seconds.append(time.perf_counter() - start)
        pasts, turns = [seen + len(turn) for seen, turn in steps], [[int(row.argmax())] for row in rows[-1]]
    return np.stack(rows, axis=1), float(np.median(seconds))


def conversations(setup: Setup) -> Result:
    pair = setup.open(setup.cache.export("decoder", SMOLLM, "script"), PROFILE)
    tokenizer = Tokenizer.from_file(str(hub_file(SMOLLM, "tokenizer.json")))
    prompt, turns = tokenizer.encode(PROMPT).ids, [tokenizer.encode(turn).ids for turn in TURNS]
    pair.clika({"input_ids": np.array([prompt])} | mask_and_positions(0, len(prompt)))
    found, seconds = converse(pair.clika.session, len(prompt), turns, step_together)
    alone, seconds_in_turn = converse(pair.clika.session, len(prompt), turns, step_in_turn)
    require(np.array_equal(found, alone), "the logits differ from those of runs in turn")
    task = partial(greedy, prompt + turns[-1], REPLY_TOKENS, mask_and_positions)
    note = (
        f"{len(turns)} together make {seconds_in_turn / seconds:.1f} times the tokens a second of {len(turns)} in turn"
    )
    return pair.result(task, scaled_error(found[-1], pair.run(task)[1]), 1e-4, note)


CHECKS: dict[str, Check] = {
    **{f"distilgpt2-{exporter}": partial(decoder, DISTILGPT2, exporter) for exporter in EXPORTERS},
    **{f"smollm2-{exporter}": partial(decoder, SMOLLM, exporter) for exporter in EXPORTERS},
    "smollm2-together": conversations,
    "smollm2-q4": partial(decoder, SMOLLM, "script", four_bit=True),
}
