"""Times tree ensembles in clika and ONNX Runtime, both through their Python packages.

A call from Python costs more than one row through most ensembles. So the time of a model that does next to nothing,
with the same input and as many outputs, is given too, and the ratio is of the times without it.
"""

import argparse
import itertools
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import clika
import lightgbm
import numpy as np
import onnx
import onnxmltools
import onnxruntime
import skl2onnx
import xgboost
from numpy.typing import NDArray
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn import datasets, ensemble

FEATURES, TRAINED, MANY = 30, 5000, 10000
ROUNDS, SECONDS_PER_ROUND = 5, 0.05

Rows = NDArray[np.float32]

# Each with its count of classes, which is 0 for a regression.
MODELS: dict[str, tuple[Any, int]] = {
    "forest, 100 full trees, 3 classes": (ensemble.RandomForestClassifier(100, random_state=1), 3),
    "forest, 10 trees of depth 6": (ensemble.RandomForestRegressor(10, max_depth=6, random_state=1), 0),
    "XGBoost, 300 trees of depth 6": (xgboost.XGBClassifier(n_estimators=300, max_depth=6, learning_rate=0.05), 2),
    "LightGBM, 500 trees of 31 leaves": (lightgbm.LGBMRegressor(n_estimators=500, verbose=-1), 0),
}


def export(model: Any) -> Any:
    types = [("X", FloatTensorType([None, FEATURES]))]
    if isinstance(model, xgboost.XGBModel):
        return onnxmltools.convert_xgboost(model, initial_types=types)
    if isinstance(model, lightgbm.LGBMModel):
        return onnxmltools.convert_lightgbm(model, initial_types=types)
    options = {"zipmap": False} if hasattr(model, "classes_") else None
    return skl2onnx.to_onnx(model, np.zeros((1, FEATURES), np.float32), options=options, target_opset=18)


def prepare(name: str, folder: Path) -> tuple[bytes, Rows]:
    """The model, which is trained only once, and rows that it has not seen."""
    model, classes = MODELS[name]
    if classes:
        x, y = datasets.make_classification(
            TRAINED + MANY, FEATURES, n_informative=15, n_classes=classes, random_state=1
        )
    else:
        x, y = datasets.make_friedman1(TRAINED + MANY, FEATURES, noise=1, random_state=1)
    rows = x.astype(np.float32)
    path = folder / f"{name}.onnx"
    if not path.exists():
        path.write_bytes(export(model.fit(rows[:TRAINED], y[:TRAINED])).SerializeToString())
    return path.read_bytes(), rows[TRAINED:]


def idle_model(outputs: int) -> bytes:
    ports = ", ".join(f"int64[2] y{i}" for i in range(outputs))
    nodes = " ".join(f"y{i} = Shape(X)" for i in range(outputs))
    source = f'<ir_version: 8, opset_import: ["": 18]> g (float[n, {FEATURES}] X) => ({ports}) {{{nodes}}}'
    return bytes(onnx.parser.parse_model(source).SerializeToString())


def open_clika(model: bytes, threads: int) -> Any:
    return clika.InferenceSession(model, threads=threads, profiles=[{"X": [(1, 1, MANY), FEATURES]}])


def open_peer(model: bytes, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def median_microseconds(session: Any, requests: list[Rows]) -> float:
    times: list[float] = []
    end = time.perf_counter() + SECONDS_PER_ROUND
    for request in itertools.cycle(requests):
        start = time.perf_counter()
        if start > end and len(times) >= 3:
            break
        session.run(None, {"X": request})
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6


def measure(open_session: Callable[[bytes, int], Any], model: bytes, threads: int, requests: list[Rows]) -> list[float]:
    """The best round's time of the model, and of the call alone."""
    session = open_session(model, threads)
    idle = open_session(idle_model(len(session.get_outputs())), 1)
    rounds = [[median_microseconds(each, requests) for each in (session, idle)] for _ in range(ROUNDS)]
    return [min(times) for times in zip(*rounds, strict=True)]


def compare(name: str, folder: Path) -> None:
    model, rows = prepare(name, folder)
    ours, theirs = (open_session(model, 1).run(None, {"X": rows})[-1] for open_session in (open_clika, open_peer))
    np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4)
    for count, threads in itertools.product((1, MANY), (1, 2)):
        requests = np.split(rows, MANY // count)
        (own, own_call), (peer, peer_call) = (
            measure(each, model, threads, requests) for each in (open_clika, open_peer)
        )
        ratio = (peer - peer_call) / max(own - own_call, 0.1)
        times = f"{own:.1f} ({own_call:.1f}) | {peer:.1f} ({peer_call:.1f})"
        print(f"| {name} | {count} | {threads} | {times} | {ratio:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=Path, required=True, help="where trained models are kept")
    parser.add_argument("names", nargs="*", default=[""])
    arguments = parser.parse_args()
    arguments.models.mkdir(parents=True, exist_ok=True)
    onnxruntime.set_default_logger_severity(4)
    print(f"| Model | Rows | Threads | clika, µs (call) | ONNX Runtime {onnxruntime.__version__}, µs (call) | Ratio |")
    print("|---|---|---|---|---|---|")
    for name in MODELS:
        if any(part in name for part in arguments.names):
            compare(name, arguments.models)


if __name__ == "__main__":
    main()
