"""The library's sessions, each of which serves one thread at a time."""

import os
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from . import _native, _outputs
from ._inputs import Inputs
from ._native import Handle, library
from ._options import RunOptions

_Result = TypeVar("_Result")


class Runner:
    def __init__(self, graph: Handle) -> None:
        self.session = Handle.create(library.clika_session_create, graph, None, destroy=library.clika_session_destroy)
        self._inputs = Inputs(graph, self.session)
        ports = _native.items(library.clika_graph_output, graph)
        self.outputs = [_outputs.reader(self.session, index, port) for index, port in enumerate(ports)]
        self._error = _native.Error()
        self._run = _native.prepare("clika_session_run", self.session, self._error)
        _all_runners.add(self)

    def run(self, feed: Mapping[str, Any], wanted: Iterable[int], options: RunOptions | None) -> list[Any]:
        borrowed = self._inputs.bind(feed)
        status = self._run() if options is None else options._run(self.session, self._run)
        del borrowed
        if status:
            raise _native.exception_of(self._error, self._inputs.names)
        results = []
        for index in wanted:
            result = self.outputs[index]()
            results.append(None if result is None else result.copy())
        return results


class Pool:
    """Lends a runner to each caller. When there is state to keep, there is one runner, and callers take turns."""

    def __init__(self, graph: Handle, keeps_state: bool) -> None:
        self._graph = graph
        self._keeps_state = keeps_state
        self.restart()
        self._idle.append(self._add_runner())
        _all_pools.add(self)

    def restart(self) -> None:
        self._idle: list[Runner] = []
        self._sessions: list[Handle] = []
        self._turn = threading.Lock() if self._keeps_state else None

    def _add_runner(self) -> Runner:
        runner = Runner(self._graph)
        self._sessions.append(runner.session)
        return runner

    def sessions(self) -> list[Handle]:
        """Lent or not. A forked child starts without any, and gets one here."""
        return self._sessions.copy() or [self.lend(lambda runner: runner.session)]

    def lend(self, borrower: Callable[..., _Result], *arguments: object) -> _Result:
        """Calls borrower with a runner and the arguments."""
        if self._turn is None:
            return self._lend(borrower, arguments)
        with self._turn:
            return self._lend(borrower, arguments)

    def _lend(self, borrower: Callable[..., _Result], arguments: tuple[object, ...]) -> _Result:
        try:
            runner = self._idle.pop()
        except IndexError:
            runner = self._add_runner()
        try:
            return borrower(runner, *arguments)
        finally:
            self._idle.append(runner)


_all_runners: weakref.WeakSet[Runner] = weakref.WeakSet()
_all_pools: weakref.WeakSet[Pool] = weakref.WeakSet()


def _forget_sessions() -> None:
    """A forked child lacks the sessions' threads, and another thread may have been in the middle of a run."""
    for runner in _all_runners:
        runner.session.abandon()
    for pool in _all_pools:
        pool.restart()


os.register_at_fork(after_in_child=_forget_sessions)
