"""Runs ONNX's node, simple and PyTorch suites through clika-run: on each kernel set, and without optimization.

A case passes if its outputs are right, or if it is refused and refusals.txt says so.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

DATA = Path(onnx.__file__).parent / "backend/test/data"
SUITES = ("node", "simple", "pytorch-converted", "pytorch-operator")
# Training, unseeded randomness, and four cases whose data wraps around where the operator's spec saturates.
LEFT_OUT = re.compile(r"training_dropout|adagrad|adam|momentum|gradient|bernoulli|qlinearmatmul_.D_int8")
READERS = {
    "tensor_type": (onnx.TensorProto, numpy_helper.to_array),
    "sequence_type": (onnx.SequenceProto, numpy_helper.to_list),
    "optional_type": (onnx.OptionalProto, numpy_helper.to_optional),
}
# Sanitizers exit with 1 by default, which would pass for a refusal.
ENVIRONMENT = os.environ | {"ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99"}


def read(path, port):
    proto, convert = READERS[port.type.WhichOneof("value")]
    return convert(proto.FromString(path.read_bytes()))


def same(got, want):
    if isinstance(want, list) and isinstance(got, list):
        return len(got) == len(want) and all(map(same, got, want))
    if not (isinstance(want, np.ndarray) and isinstance(got, np.ndarray)):
        return got is None and want is None
    if got.shape != want.shape or got.dtype != want.dtype:
        return False
    if "float" not in want.dtype.name:
        return np.array_equal(got, want)
    relative = {"float16": 2e-3, "bfloat16": 2e-2}.get(want.dtype.name, 1e-3)
    got, want = got.astype(np.float64), want.astype(np.float64)
    largest = np.abs(want[np.isfinite(want)]).max(initial=0)
    return np.allclose(got, want, relative, max(1e-7, largest * 1e-6), equal_nan=True)


def run(command, case, data, folder):
    arguments = [case / "model.onnx", "--input-dir", data, "--output-dir", folder, "--format", "pb"]
    return subprocess.run([*command, *arguments], capture_output=True, text=True, errors="replace", env=ENVIRONMENT)


def find_fault(command, refusals, case):
    """What is wrong with one case, or None."""
    outputs = onnx.load(case / "model.onnx").graph.output
    for data in sorted(case.glob("test_data_set_*")):
        with tempfile.TemporaryDirectory() as folder:
            child = run(command, case, data, folder)
            if child.returncode == 1 and case.name in refusals:
                return None
            if child.returncode:
                return f"exit {child.returncode}: {child.stderr.strip()[:2000]}"
            for index, port in enumerate(outputs):
                name = f"output_{index}.pb"
                if not same(read(Path(folder, name), port), read(data / name, port)):
                    return f"{port.name} is wrong"
    return "it is listed as refused, and runs" if case.name in refusals else None


def read_refusals():
    lines = Path(__file__).with_name("refusals.txt").read_text().splitlines()
    return {line for line in lines if line and not line.startswith("#")}


def kernel_sets(clika_run):
    case = DATA / "node/test_relu"
    with tempfile.TemporaryDirectory() as folder:
        for name in ("avx512", "avx2", "neon"):
            if run([clika_run, "--kernels", name], case, case / "test_data_set_0", folder).returncode == 0:
                yield name
    yield "openblas"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clika_run", help="the program to test")
    parser.add_argument("--sanitized", help="a build with sanitizers, for one more round")
    parser.add_argument("--only", default="", help="a regular expression over case names")
    args = parser.parse_args()

    cases = [model.parent for suite in SUITES for model in sorted((DATA / suite).glob("*/model.onnx"))]
    cases = [case for case in cases if re.search(args.only, case.name) and not LEFT_OUT.search(case.name)]
    rounds = [[args.clika_run, "--kernels", name] for name in kernel_sets(args.clika_run)]
    rounds.append([args.clika_run, "--no-optimize"])
    if args.sanitized:
        rounds.append([args.sanitized])

    refusals = read_refusals()
    refused = sum(case.name in refusals for case in cases)
    failed = 0
    with ProcessPoolExecutor() as pool:
        for command in rounds:
            print(f"{' '.join(command)}: {len(cases)} cases, of which {refused} are to be refused", flush=True)
            faults = pool.map(partial(find_fault, command, refusals), cases, chunksize=16)
            for case, fault in zip(cases, faults, strict=True):
                if fault:
                    failed += 1
                    print(f"  {case.name}: {fault}", flush=True)
    print(f"{len(cases) * len(rounds) - failed} passed, {failed} failed")
    return 1 if failed or not cases else 0


if __name__ == "__main__":
    sys.exit(main())
