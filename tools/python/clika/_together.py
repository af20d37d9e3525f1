"""Several runs in one pass over the weights."""

import ctypes
from collections.abc import Mapping, Sequence
from typing import Any

from . import _native
from ._errors import Error, InvalidArgument
from ._native import library
from ._runners import Runner, borrow_each
from ._session import InferenceSession


def run_together(
    sessions: Sequence[InferenceSession], output_names: Sequence[str] | None, input_feeds: Sequence[Mapping[str, Any]]
) -> list[list[Any] | Error]:
    """For each session and its feed, what run would return, or the Error that it would raise.

    The sessions are one InferenceSession and its forks. One without linked state may be listed any number of times.
    """
    if len(sessions) != len(input_feeds):
        raise InvalidArgument(f"there are {len(sessions)} sessions and {len(input_feeds)} feeds")
    if not sessions:
        return []
    first = sessions[0]
    if any(session._pool.graph is not first._pool.graph for session in sessions):
        raise InvalidArgument("sessions that run together must be forks of one InferenceSession")
    wanted = first._indices_of(output_names) if output_names else first._all_outputs
    with borrow_each([session._pool for session in sessions]) as runners:
        failures = _run(runners, input_feeds)
        return [failures.get(runner) or runner.results(wanted) for runner in runners]


def _run(runners: Sequence[Runner], feeds: Sequence[Mapping[str, Any]]) -> dict[Runner, Error]:
    failures: dict[Runner, Error] = {}
    borrowed = []
    for runner, feed in zip(runners, feeds, strict=True):
        try:
            borrowed.append(runner.inputs.bind(feed))
        except Error as refusal:
            failures[runner] = refusal

    ready = [runner for runner in runners if runner not in failures]
    handles = (ctypes.c_void_p * len(ready))(*(runner.session._as_parameter_ for runner in ready))
    statuses = (ctypes.c_int * len(ready))()
    error = _native.Error()
    library.clika_session_run_together(handles, len(ready), statuses, error)
    error.message = error.message.partition(b": ")[2]  # it began with the session's place
    for order, runner in enumerate(runner for runner, status in zip(ready, statuses, strict=True) if status):
        # The library describes only the first failure. The others left their state unchanged, and so can be run again.
        if order > 0 and not library.clika_session_run(runner.session, error):
            continue
        failure = _native.exception_of(error, runner.inputs.names)
        if not isinstance(failure, Error):  # as from Ctrl-C in an operator of the host's
            raise failure
        failures[runner] = failure
    return failures
