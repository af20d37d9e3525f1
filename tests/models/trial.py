"""What every check shares: opening a model in both engines, running a task on each, and judging the difference."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from engines import Array, Clika, Engine, Profile, Reference
from sources import Cache

TIMED_SECONDS = 1.0
MOST_ROUNDS = 20
LARGEST_BOUND = 256 << 20


class DisagreementError(Exception):
    pass


def require(condition: object, fault: str) -> None:
    if not condition:
        raise DisagreementError(fault)


def largest_error(found: Array, expected: Array) -> float:
    require(found.shape == expected.shape, f"shape {found.shape}, not {expected.shape}")
    return float(np.abs(found - expected).max())


def scaled_error(found: Array, expected: Array) -> float:
    """As a share of the largest expected magnitude."""
    return largest_error(found, expected) / float(np.abs(expected).max())


@dataclass(frozen=True)
class Result:
    error: float
    tolerance: float
    seconds: float
    reference_seconds: float
    bound: int | None
    note: str


@dataclass(frozen=True)
class Pair:
    clika: Clika
    reference: Reference

    def run(self, task: Callable[[Engine], Array]) -> tuple[Array, Array]:
        """What clika and the reference give, each from a fresh state."""
        for engine in (self.clika, self.reference):
            engine.reset()
            engine.seconds = 0
        return task(self.clika), task(self.reference)

    def result(self, task: Callable[[Engine], Array], error: float, tolerance: float, note: str = "") -> Result:
        """Adds the best time of each engine on the task. They take turns, so that other load hits both alike."""
        rounds: list[tuple[float, float]] = []
        while len(rounds) < 2 or (len(rounds) < MOST_ROUNDS and np.sum(rounds) < TIMED_SECONDS):
            self.run(task)
            rounds.append((self.clika.seconds, self.reference.seconds))
        seconds, reference_seconds = np.min(rounds, axis=0)
        return Result(error, tolerance, seconds, reference_seconds, self.clika.bound, note)


@dataclass(frozen=True)
class Setup:
    build: Path
    cache: Cache
    threads: int

    def open(self, path: Path, profile: Profile, *, bounded: bool = True, rows: int = 1) -> Pair:
        clika = Clika(path, profile, self.threads)
        require(clika.bound is not None or not bounded, "the session is not bounded")
        require((clika.bound or 0) <= rows * LARGEST_BOUND, f"a bound of {clika.bound} bytes is too loose")
        return Pair(clika, Reference(path, profile, self.threads))


Check = Callable[[Setup], Result]
EXPORTERS = ("script", "dynamo")
