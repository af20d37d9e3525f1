"""Runs each client, or those named, on ONNX Runtime and on clika, and fails if the results differ."""

import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from clients import CLIENTS

# Of the largest value. Texts, labels and whole numbers must be equal.
TOLERANCE = 1e-3


def use(runtime, name, folder):
    result_file = Path(folder, f"{name}-{runtime}")
    subprocess.run([sys.executable, Path(__file__).with_name("clients.py"), runtime, name, result_file], check=True)
    return pickle.loads(result_file.read_bytes())


def difference(got, expected):
    assert len(expected), "ONNX Runtime found nothing to compare"
    if not isinstance(expected, np.ndarray):
        return 0 if got == expected else np.inf
    return np.abs(got - expected).max() / np.abs(expected).max() if got.shape == expected.shape else np.inf


def main():
    failures = []
    print(f"{'client':12} {'difference':>10} {'ONNX Runtime, ms':>18} {'clika, ms':>10}")
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or CLIENTS:
            expected, their_time = use("onnxruntime", name, folder)
            got, our_time = use("clika", name, folder)
            differences = {key: difference(got[key], expected[key]) for key in expected}
            failures += [f"{name}: {key}" for key, size in differences.items() if not size <= TOLERANCE]
            print(f"{name:12} {max(differences.values()):10.1e} {1e3 * their_time:18.1f} {1e3 * our_time:10.1f}")
    sys.exit(f"These differ: {', '.join(failures)}" if failures else 0)


if __name__ == "__main__":
    main()
