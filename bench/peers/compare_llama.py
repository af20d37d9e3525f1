"""Compares clika at int8 and int4 with llama.cpp at Q8_0 and Q4_0, on the same tokens, and prints tables.

A speed is the best of the rounds, which the engines take in turns. Above 1, a ratio of speeds is a win for clika, and
a ratio of perplexities is a loss.
"""

import argparse
import json
import time
from pathlib import Path
from statistics import median

import numpy as np
from compare import print_row
from conversations import CAPACITY, STEP, ClikaModel, Conversations, LlamaModel, load_llama_cpp, quantized_gguf
from workloads import Array

PROMPT = 256
GENERATED = 24
TOGETHER = 8
SETTLING_SECONDS = 0.05  # for the other engine's idle threads to stop spinning

Model = ClikaModel | LlamaModel


class Models:
    """Opens either engine's model, with weights of a number of bits. None leaves them unquantized."""

    def __init__(self, work: Path, onnx: Path) -> None:
        self._peer = load_llama_cpp(work / "peer/libllama_peer.so")
        self._gguf, self._onnx = work / "F16.gguf", onnx

    def clika(self, bits: int | None, threads: int, every_position: bool, kv_dtype: str | None) -> Model:
        precision = f"int{bits}" if bits else "full"
        return ClikaModel(self._onnx, threads, every_position, precision=precision, kv_dtype=kv_dtype)

    def llama(self, bits: int | None, threads: int, every_position: bool) -> Model:
        path = quantized_gguf(self._peer, self._gguf, bits) if bits else self._gguf
        return LlamaModel(self._peer, path, threads, every_position)


def weights_name(bits: int | None) -> str:
    return f"int{bits}, Q{bits}_0" if bits else "f32, F16"


def seconds_to_feed(conversations: Conversations, tokens: Array, past: int) -> float:
    start = time.perf_counter()
    conversations.feed(tokens, past)
    return time.perf_counter() - start


def generation_speed(conversations: Conversations, texts: Array) -> float:
    """From the median step after the prompt. The tokens are the text's own, so that no sampler is timed."""
    conversations.truncate(PROMPT)
    steps = [seconds_to_feed(conversations, texts[:, at : at + 1], at) for at in range(PROMPT, PROMPT + GENERATED)]
    return len(texts) / median(steps)


class Contestant:
    def __init__(self, model: Model, texts: Array) -> None:
        self._texts = texts
        self._alone, self._together = model.open(1), model.open(len(texts))
        self._together.feed(texts[:, :PROMPT], 0)

    def speeds(self) -> list[float]:
        """Tokens a second: of a prompt, of one conversation, and of all together."""
        time.sleep(SETTLING_SECONDS)
        first = self._texts[:1]
        self._alone.truncate(0)
        prompt = PROMPT / seconds_to_feed(self._alone, first[:, :PROMPT], 0)
        return [prompt, generation_speed(self._alone, first), generation_speed(self._together, self._texts)]


def best_speeds(models: list[Model], texts: Array, rounds: int) -> Array:
    contestants = [Contestant(model, texts) for model in models]
    return np.max([[contestant.speeds() for contestant in contestants] for _ in range(rounds)], axis=0)


def report_speed(args: argparse.Namespace, models: Models, texts: Array) -> None:
    tasks = [f"prompt of {PROMPT}", "generation", f"generation, {TOGETHER} together"]
    print_row("Weights", "Threads", "Task", "clika, tokens/s", "llama.cpp, tokens/s", "Ratio")
    print_row("---", "---:", "---", *["---:"] * 3)
    for bits in args.bits:
        for threads in args.threads:
            pair = [models.clika(bits, threads, False, args.kv_dtype), models.llama(bits, threads, False)]
            for task, ours, theirs in zip(tasks, *best_speeds(pair, texts[:TOGETHER], args.rounds), strict=True):
                print_row(weights_name(bits), threads, task, f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}x")


def perplexity(model: Model, texts: Array) -> float:
    """Each text starts a conversation, and every token but its first is predicted."""
    conversation = model.open(1)
    losses = []
    for text in texts:
        conversation.truncate(0)
        for past in range(0, CAPACITY, STEP):
            (logits,) = conversation.feed(text[None, past : past + STEP], past)
            for row, wanted in zip(logits, text[past + 1 :], strict=False):
                shifted = row - row.max()
                losses.append(np.log(np.exp(shifted).sum()) - shifted[wanted])
    return float(np.exp(np.mean(losses, dtype=np.float64)))


def report_perplexity(args: argparse.Namespace, models: Models, texts: Array) -> None:
    threads = max(args.threads)
    caches = [None, args.kv_dtype] if args.kv_dtype else [None]
    print_row("Weights", "clika's caches", "clika", "llama.cpp", "Ratio")
    print_row("---", "---", *["---:"] * 3)
    for bits in (None, *args.bits):
        theirs = perplexity(models.llama(bits, threads, True), texts)
        for cache in caches:
            ours = perplexity(models.clika(bits, threads, True, cache), texts)
            print_row(weights_name(bits), cache or "f32", f"{ours:.3f}", f"{theirs:.3f}", f"{ours / theirs:.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", required=True, type=Path, help="the folder that compare-llama filled")
    parser.add_argument("--onnx", required=True, type=Path)
    parser.add_argument("--only", choices=["speed", "perplexity"])
    parser.add_argument("--bits", nargs="+", type=int, default=[8, 4], choices=[8, 4])
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2], help="perplexity takes the most")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--texts", type=int, default=4, help=f"of {CAPACITY} tokens each, for perplexity")
    parser.add_argument("--kv-dtype", choices=["f16", "i8"], help="clika's caches; perplexity shows f32 beside it")
    args = parser.parse_args()
    tokens = np.array(json.loads((args.work / "tokens.json").read_text()), np.int64)
    texts = tokens[: len(tokens) // CAPACITY * CAPACITY].reshape(-1, CAPACITY)
    if not 1 <= args.texts <= len(texts):
        parser.error(f"--texts must be from 1 to {len(texts)}")
    if min(args.rounds, *args.threads) < 1:
        parser.error("--rounds and --threads must be at least 1")

    models = Models(args.work, args.onnx)
    if args.only != "perplexity":
        report_speed(args, models, texts)
    if not args.only:
        print()
    if args.only != "speed":
        report_perplexity(args, models, texts[: args.texts])


if __name__ == "__main__":
    main()
