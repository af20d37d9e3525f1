"""Declaring shapes, limits and reads."""

import ctypes
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from . import _native
from ._errors import InvalidSpecs
from ._native import Handle, encode, library


class Range(NamedTuple):
    """The extents min to max are admitted, and opt is the one to be fastest at."""

    min: int
    opt: int
    max: int


Extents = int | tuple[int, int, int]
# For each input, its axes. None says nothing about an axis.
Profile = Mapping[str, Sequence[Extents | None]]


@dataclass(frozen=True)
class Decoder:
    """The tokens in the caches (past), in one run (step), and in all. With link, the session keeps the caches."""

    past: Extents
    step: Extents
    max_total: int
    link: bool = True


@dataclass(frozen=True)
class Read:
    """Part of an output: one index of one axis, the rows where an input mask is not zero, or both."""

    output: str
    axis: int | None = None
    index: int | None = None
    mask: str | None = None


def _range(extents: Extents | None) -> _native.Range:
    if extents is None:
        return _native.Range(-1, -1, -1)
    numbers = [operator.index(number) for number in (extents if isinstance(extents, Sequence) else [extents] * 3)]
    if len(numbers) != 3 or not all(0 <= number < 2**63 for number in numbers):
        raise InvalidSpecs(f"{extents} is neither an extent nor (min, opt, max)")
    return _native.Range(*numbers)


def _decoder_specs(model: Handle, decoder: Decoder) -> Handle:
    limits = (_range(decoder.past), _range(decoder.step), decoder.max_total)
    specs = Handle.create(library.clika_generate_kv_input_specs, model, *limits, destroy=library.clika_specs_destroy)
    if decoder.link:
        library.clika_specs_link_kv(specs)
    return specs


def build(
    model: Handle,
    dims: Mapping[str, Extents],
    profiles: Sequence[Profile],
    decoder: Decoder | None,
    links: Mapping[str, str],
) -> Handle:
    specs = (
        _decoder_specs(model, decoder) if decoder else Handle(library.clika_specs_create(), library.clika_specs_destroy)
    )
    for name, extents in dims.items():
        library.clika_specs_bind(specs, encode(name), _range(extents))
    for index, profile in enumerate(profiles):
        for name, axes in profile.items():
            ranges = (_native.Range * len(axes))(*map(_range, axes))
            library.clika_specs_add_to(specs, index, encode(name), len(axes), ranges)
    for output, state in links.items():
        library.clika_specs_link(specs, encode(output), encode(state))
    return specs


def _integer(number: int, bits: int) -> int:
    """ctypes would drop the bits that do not fit."""
    if abs(operator.index(number)) >= 2 ** (bits - 1):
        raise InvalidSpecs(f"{number} is too large")
    return operator.index(number)


def add_limits(specs: Handle, limits: Mapping[tuple[str, ...], int]) -> None:
    for dims, most in limits.items():
        if isinstance(dims, str):
            raise InvalidSpecs(f'a limit takes a tuple of names, as in ("batch", "tokens"), not "{dims}"')
        names = (ctypes.c_char_p * len(dims))(*map(encode, dims))
        library.clika_specs_limit(specs, names, len(dims), _integer(most, 64))


def add_reads(specs: Handle, reads: Sequence[str | Read]) -> None:
    if isinstance(reads, str | Mapping):
        raise InvalidSpecs("reads takes a list, of names and clika.Read")
    for read in (Read(each) if isinstance(each, str) else each for each in reads):
        output = encode(read.output)
        library.clika_specs_read(specs, output)
        if read.axis is not None and read.index is not None:
            library.clika_specs_read_at(specs, output, _integer(read.axis, 32), _integer(read.index, 64))
        elif read.axis is not None or read.index is not None:
            raise InvalidSpecs(f'a position in "{read.output}" needs both an axis and an index')
        if read.mask is not None:
            library.clika_specs_read_masked(specs, output, encode(read.mask))
