"""A profile from the shapes that a session has run."""

import ctypes
from collections.abc import Sequence
from itertools import count, takewhile

from . import _native
from ._native import Handle, decode, library
from ._specs import Extents


class SeenProfile(dict[str, list[Extents]]):
    """One of InferenceSession's profiles, which prints as Python. flags is the same for the tools, and code for C."""

    runs: int = 0
    flags: str = ""
    code: str = ""


def _extents(axis: _native.Range) -> Extents:
    return axis.min if axis.min == axis.max else (axis.min, axis.opt, axis.max)


def survey(sessions: Sequence[Handle]) -> SeenProfile:
    addresses = (ctypes.c_void_p * len(sessions))(*(session._as_parameter_ for session in sessions))
    destroy = library.clika_seen_profile_destroy
    handle = Handle.create(library.clika_seen_profile_create, addresses, len(sessions), destroy=destroy)
    seen = ctypes.cast(handle._as_parameter_, ctypes.POINTER(_native.SeenProfile)).contents

    profile = SeenProfile()
    for entry in takewhile(bool, (library.clika_specs_entry(seen.specs, 0, index) for index in count())):
        profile[decode(entry[0].input)] = [_extents(axis) for axis in entry[0].axes[: entry[0].rank]]
    profile.runs, profile.flags, profile.code = seen.runs, decode(seen.flags), decode(seen.code)
    return profile
