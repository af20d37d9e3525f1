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

# See install_onnx_cases in tools/dev/setup.sh.
CASES = Path(__file__).resolve().parents[2] / "build/check/cases"
LEFT_OUT = (
    # Training, and unseeded randomness.
    r"training_dropout|adagrad|adam|momentum|gradient|bernoulli",
    # These expect 0 for a float that is out of range, where the spec says nothing. Their older forms wrap around.
    r"newest/test_cast(like)?_FLOAT(16)?_to_U?INT[24]",
    # This counts the part of a window that hangs past the padding. Its older form and ONNX Runtime do not.
    r"newest/test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True",
    # These sum in f16, which loses the small logarithm that they expect. ONNX's own reference gives 0.
    r"newest/test_logsoftmax_small_log_probability_float16_.*_expanded(_ver18)?$",
)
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


def read_list(name):
    lines = Path(__file__).with_name(name).read_text().splitlines()
    return {line for line in lines if line and not line.startswith("#")}


def find_cases(only, *suites):
    cases = [model.parent for suite in suites for model in sorted((CASES / suite).glob("*/model.onnx"))]
    left_out = re.compile("|".join(LEFT_OUT))
    return [case for case in cases if re.search(only, case.name) and not left_out.search(str(case.relative_to(CASES)))]


def kernel_sets(clika_run):
    case = CASES / "newest/test_relu"
    with tempfile.TemporaryDirectory() as folder:
        for name in ("avx512", "avx2", "neon"):
            if run([clika_run, "--kernels", name], case, case / "test_data_set_0", folder).returncode == 0:
                yield name
    yield "openblas"


def plan_rounds(args):
    """Pairs of a command and its cases. Most older node cases repeat a newer one, and most expanded ones are made of
    operators that have cases of their own, so those take part in fewer rounds."""
    corrected = read_list("corrected.txt")
    older = [case for case in find_cases(args.only, "older/node") if case.name not in corrected]
    current = find_cases(args.only, "newest", "older/simple", "older/pytorch-converted", "older/pytorch-operator")
    unexpanded = [case for case in current if "_expanded" not in case.name]
    default, *others = kernel_sets(args.clika_run)
    yield [args.clika_run, "--kernels", default], current + older
    for name in others:
        yield [args.clika_run, "--kernels", name], unexpanded
    yield [args.clika_run, "--no-optimize"], current
    if args.sanitized:
        yield [args.sanitized], unexpanded


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clika_run", help="the program to test")
    parser.add_argument("--sanitized", help="a build with sanitizers, for one more round")
    parser.add_argument("--only", default="", help="a regular expression over case names")
    args = parser.parse_args()
    if not (CASES / "complete").exists():
        parser.error("the cases are missing: `tools/check conformance` installs them")

    refusals = read_list("refusals.txt")
    total = failed = 0
    with ProcessPoolExecutor() as pool:
        for command, cases in plan_rounds(args):
            refused = sum(case.name in refusals for case in cases)
            print(f"{' '.join(command)}: {len(cases)} cases, of which {refused} are to be refused", flush=True)
            total += len(cases)
            faults = pool.map(partial(find_fault, command, refusals), cases, chunksize=16)
            for case, fault in zip(cases, faults, strict=True):
                if fault:
                    failed += 1
                    print(f"  {case.relative_to(CASES)}: {fault}", flush=True)
    print(f"{total - failed} passed, {failed} failed")
    return 1 if failed or not total else 0


if __name__ == "__main__":
    sys.exit(main())
