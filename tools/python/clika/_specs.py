"""Declaring shapes."""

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
