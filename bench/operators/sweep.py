"""Times each case of cases.txt in clika and ONNX Runtime. Fails if one is too slow, or if the answers differ.

A time is that of a quick run, less that of a model which does next to nothing.
"""

import argparse
import math
import re
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
import onnxruntime
from cases import Array, Case, read_cases
from runners import Clika, Peer

IDLE = Case("idle", "x: f32[1]", "y = Neg(x)")
TURNS = 12


def quick_microseconds(run: Callable[[], None], seconds: float, threads: int) -> float:
    """One thread is timed by its own clock, which stands still while another process has the core.

    That clock sometimes loses a whole run, so the quickest is not to be trusted.
    """
    clock = time.thread_time if threads == 1 else time.perf_counter
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < end:
        start = clock()
        run()
        times.append(clock() - start)
    return sorted(times)[1 + len(times) // 10] * 1e6


def agree(ours: Array, theirs: Array) -> bool:
    """Rounding may move a quantized value by one."""
    if ours.shape != theirs.shape or ours.dtype != theirs.dtype:
        return False
    allowed = 1e-3 * np.abs(theirs).max() if ours.dtype.kind == "f" else int(ours.dtype in (np.uint8, np.int8))
    return bool(np.abs(ours.astype(np.float64) - theirs).max() <= allowed)


def measure(case: Case, arguments: argparse.Namespace) -> tuple[float, float, bool]:
    """The engines take turns, so that both meet the same noise. The turn with the median ratio counts."""
    model, feeds = case.build()
    peer = Peer(model, feeds, arguments.threads)
    with closing(Clika(arguments.library, model, feeds, arguments.threads, arguments.kernels)) as own:
        same = agree(own.answer(), peer.answer())
        seconds = arguments.seconds / TURNS / 2
        runs = (own.run, peer.run)
        turns = [[quick_microseconds(run, seconds, arguments.threads) for run in runs] for _ in range(TURNS)]
    own_time, peer_time = sorted(turns, key=lambda turn: turn[1] / turn[0])[TURNS // 2]
    return own_time, peer_time, same


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", type=Path, required=True, help="libclika.so")
    parser.add_argument("--only", default="", help="a regular expression that the names of the cases must contain")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--kernels", help="clika's kernel set; ONNX Runtime still takes the CPU's best")
    parser.add_argument("--seconds", type=float, default=0.2, help="for each case")
    parser.add_argument("--worst", type=float, default=0.9, help="the lowest ratio that is no loss")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    cases = [case for case in read_cases() if re.search(arguments.only, case.name)]
    if not cases:
        sys.exit(f"no case is named like {arguments.only}")
    onnxruntime.set_default_logger_severity(4)
    own_call, peer_call, _ = measure(IDLE, arguments)
    print(f"| Case | clika, µs | ONNX Runtime {onnxruntime.__version__}, µs | Ratio |\n|---|---|---|---|")
    ratios, losses = [], []
    for case in cases:
        own, peer, same = measure(case, arguments)
        own, peer = max(own - own_call, 1), max(peer - peer_call, 1)
        ratios.append(peer / own)
        verdict = f"{ratios[-1]:.2f}" if same else "another answer"
        print(f"| {case.name} | {own:.0f} | {peer:.0f} | {verdict} |", flush=True)
        if not same or ratios[-1] < arguments.worst:
            losses.append((ratios[-1] if same else -math.inf, f"{case.name}: {verdict}"))
    print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.2f}. Losses: {len(losses)} of {len(cases)}.")
    for _, loss in sorted(losses):
        print(f"- {loss}")
    return bool(losses)


if __name__ == "__main__":
    sys.exit(main())
