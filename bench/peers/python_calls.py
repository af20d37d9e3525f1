"""Times one call of run on a two-node model, where the Python layer is all that counts, beside ONNX Runtime's."""

import itertools
import time
from collections.abc import Callable
from typing import Any

import clika
import numpy as np
import onnx.parser
import onnxruntime

MODEL = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 21]>
    g (float[n, 16] x, float[n, 16] z) => (float[n, 16] y) {sum = Add(x, z) y = Relu(sum)}""").SerializeToString()
ROUNDS, CALLS = 40, 100


def feeds(*row_counts: int) -> list[dict[str, Any]]:
    return [{name: np.ones((rows, 16), np.float32) for name in "xz"} for rows in row_counts]


def seconds_per_call(run: Callable[..., object], names: list[str] | None, requests: list[dict[str, Any]]) -> float:
    start = time.perf_counter()
    for feed in itertools.islice(itertools.cycle(requests), CALLS):
        run(names, feed)
    return (time.perf_counter() - start) / CALLS


def main() -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    runs = [onnxruntime.InferenceSession(MODEL, options).run, clika.InferenceSession(MODEL, threads=1).run]
    cases = {
        "one shape": (None, feeds(1)),
        "named output": (["y"], feeds(1)),
        "100 shapes in turn": (None, feeds(*range(1, 101))),
        "128 kB inputs": (None, feeds(2048)),
        "1 MB inputs": (None, feeds(16384)),
    }
    print(f"{'microseconds':22} {'ONNX Runtime':>12} {'clika':>8}")
    for title, case in cases.items():
        rounds = [[seconds_per_call(run, *case) for run in runs] for _ in range(ROUNDS)]
        theirs, ours = 1e6 * np.min(rounds, axis=0)
        print(f"{title:22} {theirs:12.1f} {ours:8.1f}")


if __name__ == "__main__":
    main()
