"""What is timed: a model, the profile that it is compiled with, and the requests of one pass."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Feeds = dict[str, Array]
Dims = dict[str, tuple[int, int, int]]
Axes = dict[int, str]

TOKENS = {0: "batch_size", 1: "sequence_length"}


@dataclass(frozen=True)
class Workload:
    model: str
    dims: Dims
    axes: dict[str, Axes]  # which of dims each input has, for a peer that does not keep their names
    requests: Callable[[np.random.Generator], list[Feeds]]
    tolerance: float = 2e-4  # relative L2 distance from the peer's outputs


def pictures(rng: np.random.Generator, count: int) -> Array:
    """Patches of colour under noise. Pure noise averages out, and every picture would get the same answer."""
    layers = (rng.standard_normal((count, 3, cells, cells), np.float32) for cells in (1, 4, 28, 224))
    enlarged = [layer.repeat(224 // layer.shape[2], 2).repeat(224 // layer.shape[2], 3) for layer in layers]
    return np.sum(enlarged, axis=0) / 2


def image(model: str, tolerance: float = 2e-4) -> Workload:
    dims = {"batch_size": (1, 1, 8), "height": (64, 224, 448), "width": (64, 224, 448)}
    axes = {"input": {0: "batch_size", 2: "height", 3: "width"}}
    return Workload(model, dims, axes, lambda rng: [{"input": pictures(rng, 1)}], tolerance)


def text(model: str, opt: int, shapes: list[tuple[int, int]], tolerance: float = 2e-4) -> Workload:
    def request(rng: np.random.Generator, batch: int, length: int) -> Feeds:
        mask = np.ones((batch, length), np.int64)
        mask[1:, length * 3 // 4 :] = 0
        return {
            "input_ids": rng.integers(0, 30000, mask.shape),
            "attention_mask": mask,
            "token_type_ids": np.zeros_like(mask),
        }

    dims = {"batch_size": (1, 1, 8), "sequence_length": (1, opt, 512)}
    axes = dict.fromkeys(["input_ids", "attention_mask", "token_type_ids"], TOKENS)
    return Workload(model, dims, axes, lambda rng: [request(rng, *shape) for shape in shapes], tolerance)


def decoder(step: int, past: int) -> Workload:
    caches = [f"past_key_values.{layer}.{part}" for layer in range(30) for part in ("key", "value")]

    def requests(rng: np.random.Generator) -> list[Feeds]:
        feeds = {
            "input_ids": rng.integers(0, 30000, (1, step)),
            "attention_mask": np.ones((1, past + step), np.int64),
            "position_ids": np.arange(past, past + step)[None],
        }
        return [feeds | {name: rng.standard_normal((1, 3, past, 64), np.float32) for name in caches}]

    dims = {
        "batch_size": (1, 1, 1),
        "sequence_length": (1, step, 512),
        "past_sequence_length": (0, past, 1536),
        "total_sequence_length": (1, past + step, 2048),
    }
    axes = {"input_ids": TOKENS, "position_ids": TOKENS, "attention_mask": TOKENS | {1: "total_sequence_length"}}
    axes |= dict.fromkeys(caches, {0: "batch_size", 2: "past_sequence_length"})
    return Workload("llama_135m", dims, axes, requests)


MIXED = [(1, 7), (2, 19), (1, 203), (4, 11), (1, 45), (1, 90), (3, 33), (1, 13)]
WORKLOADS = {
    "resnet50": image("resnet50"),
    "mobilenet_v2": image("mobilenet_v2"),
    "efficientnet_b0": image("efficientnet_b0"),
    "convnext_tiny": image("convnext_tiny"),
    "minilm-16": text("minilm", 16, [(1, 16)]),
    "minilm-128": text("minilm", 128, [(1, 128)]),
    "minilm-mixed": text("minilm_opset11", 128, MIXED),
    "bert_base-384": text("bert_base", 384, [(1, 384)]),
    "llama-prefill": decoder(128, 0),
    "llama-decode": decoder(1, 512),
    "int8-minilm": text("minilm_int8", 128, [(1, 128)], tolerance=0.03),
    "int8-resnet50": image("resnet50_int8", tolerance=0.035),
}
