"""Times an engine beside its peers on the same requests, checks that the answers agree, and prints a table.

Each measurement is a fresh process, taken in turns, so no engine's idle threads disturb another's.
A ratio is the best peer's figure over the engine's: above 1, the engine wins.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
from engines import ENGINES
from workloads import WORKLOADS

BF16_TOLERANCE = 0.03

Figures = dict[str, float]


def peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def measure(models: str, engine: str, name: str, threads: str, answers: str) -> Figures:
    workload = WORKLOADS[name]
    passes = [workload.requests(np.random.default_rng(seed)) for seed in (1, 2)]
    load = ENGINES[engine]()
    before, start = peak_megabytes(), time.perf_counter()
    run = load(Path(models, f"{workload.model}.onnx"), int(threads), workload)
    run(passes[0][0], False)
    first = time.perf_counter() - start
    times: list[float] = []
    deadline = time.perf_counter() + 1
    while len(times) < 5 or time.perf_counter() < deadline:
        start = time.perf_counter()
        for feeds in passes[len(times) % 2]:
            run(feeds, False)
        times.append(time.perf_counter() - start)
    megabytes = peak_megabytes() - before
    np.savez(answers, *(output.copy() for feeds in passes[1] for output in run(feeds, True)))
    return {"ms": 1e3 * median(times[1:]), "first_ms": 1e3 * first, "mb": megabytes}


def distance(got: Path, want: Path) -> float:
    a, b = np.load(got), np.load(want)
    if [a[key].shape for key in a] != [b[key].shape for key in b]:
        return float("inf")
    return float(np.max([np.linalg.norm(a[key] - b[key]) / np.linalg.norm(b[key]) for key in b]))


def hide_avx512(library: Path) -> None:
    """From every process that this one starts."""
    source = Path(__file__).with_name("hide_avx512.c")
    subprocess.run(["cc", "-O2", "-D_GNU_SOURCE", "-shared", "-fPIC", source, "-o", library], check=True)
    os.environ["LD_PRELOAD"] = str(library)


def measure_all(args: argparse.Namespace, name: str, threads: int) -> list[Figures]:
    """The best of each figure over the rounds: the engine's, and then each peer's. Exits on a wrong answer."""
    sides = [args.engine, *args.peers]
    samples: list[list[Figures]] = [[] for _ in sides]
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(args.rounds):
            for index, side in enumerate(sides):
                child = [__file__, "--child", args.models, side, name, str(threads), f"{folder}/{index}.npz"]
                samples[index].append(json.loads(subprocess.check_output([sys.executable, *child])))
        error = distance(Path(folder, "0.npz"), Path(folder, "1.npz"))
    if not error <= max(WORKLOADS[name].tolerance, BF16_TOLERANCE if args.engine == "clika-bf16" else 0):
        sys.exit(f"{name}: {args.engine} differs from {args.peers[0]} by {error:.1e}")
    return [{key: min(sample[key] for sample in side) for key in side[0]} for side in samples]


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_table(args: argparse.Namespace, names: list[str]) -> None:
    timed = [f"{side}, ms" for side in (args.engine, *args.peers)]
    print_row("Workload", "Threads", *timed, "Speed", "First answer", "Peak memory")
    print_row("---", *["---:"] * (len(timed) + 4))
    rows: list[list[float]] = []
    for name in names:
        for threads in args.threads:
            ours, *theirs = measure_all(args, name, threads)
            rows.append([min(peer[key] for peer in theirs) / ours[key] for key in ours])
            times = [f"{side['ms']:.1f}" for side in (ours, *theirs)]
            print_row(name, threads, *times, *(f"{ratio:.2f}x" for ratio in rows[-1]))
    print_row(
        "Geometric mean", *[""] * (len(timed) + 1), *(f"{geometric_mean(c):.2f}x" for c in zip(*rows, strict=True))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", required=True, help="the folder that export.py filled")
    parser.add_argument("--engine", default="clika", choices=ENGINES)
    parser.add_argument("--peers", nargs="+", default=["onnxruntime", "openvino"], choices=ENGINES)
    parser.add_argument("--only", default="", help="a regular expression over workload names")
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--isa", default="native", choices=["native", "avx2"], help="the most that any engine sees")
    args = parser.parse_args()
    names = [name for name in WORKLOADS if re.search(args.only, name)]
    if not names:
        parser.error(f"--only matches none of {', '.join(WORKLOADS)}")

    with tempfile.TemporaryDirectory() as folder:
        if args.isa == "avx2":
            hide_avx512(Path(folder, "hide_avx512.so"))
        print_table(args, names)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        print(json.dumps(measure(*sys.argv[2:])))
    else:
        main()
