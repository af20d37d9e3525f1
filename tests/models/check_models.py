"""Runs published models on real input in clika and in ONNX Runtime, and prints the difference and both times."""

import argparse
import re
import subprocess
import sys
from pathlib import Path

import clika
import decoders
import pictures
import speech
import text
from sources import Cache
from trial import Check, DisagreementError, Setup

CHECKS = text.CHECKS | pictures.CHECKS | speech.CHECKS | decoders.CHECKS
ROW = "{:<24}{:<8}{:>8}{:>8}{:>10}{:>10}{:>11}  {}"


def report(name: str, check: Check, setup: Setup) -> bool:
    try:
        result = check(setup)
    except (clika.Error, DisagreementError, OSError, subprocess.CalledProcessError) as error:
        print(f"{name:<24}FAILED  {error}", flush=True)
        return False
    passed = result.error <= result.tolerance
    errors = f"{result.error:.1e}", f"{result.tolerance:.0e}"
    times = f"{result.seconds * 1e3:.1f}", f"{result.reference_seconds * 1e3:.1f}"
    bound = "none" if result.bound is None else f"{result.bound / 2**20:.2f}"
    print(ROW.format(name, "ok" if passed else "FAILED", *errors, *times, bound, result.note), flush=True)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"models: {', '.join(CHECKS)}")
    parser.add_argument("--build", type=Path, required=True, help="the folder that holds bin/")
    parser.add_argument("--cache", type=Path, help="where exports are kept (default: BUILD/models)")
    parser.add_argument("--only", default="", metavar="REGEX", help="check the models whose name matches")
    parser.add_argument("--threads", type=int, default=1, help="for both engines (default: 1)")
    arguments = parser.parse_args()
    chosen = {name: check for name, check in CHECKS.items() if re.search(arguments.only, name)}
    if not chosen:
        parser.error(f"no model matches {arguments.only}")

    setup = Setup(arguments.build.resolve(), Cache(arguments.cache or arguments.build / "models"), arguments.threads)
    print(ROW.format("model", "", "error", "limit", "clika ms", "ORT ms", "bound MiB", ""))
    outcomes = [report(name, check, setup) for name, check in chosen.items()]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
