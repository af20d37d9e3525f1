"""The library's sessions, each of which serves one thread at a time."""

import os
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any, TypeVar

from . import _native, _outputs
from ._errors import InvalidArgument
from ._inputs import Inputs
from ._native import Handle, library
from ._options import RunOptions
from ._threads import ThreadPool

_Result = TypeVar("_Result")


class Runner:
    def __init__(self, graph: Handle, threads: ThreadPool | None) -> None:
        options = threads._session_options() if threads else None
        self.session = Handle.create(
            library.clika_session_create, graph, options, destroy=library.clika_session_destroy
        )
        self.inputs = Inputs(graph, self.session)
        ports = _native.items(library.clika_graph_output, graph)
        self._large: dict[int, bytes] = {}
        self.outputs = [_outputs.reader(self.session, index, port, self._large) for index, port in enumerate(ports)]
        self._error = _native.Error()
        self._run = _native.prepare("clika_session_run", self.session, self._error)
        _all_runners.add(self)

    def run(self, feed: Mapping[str, Any], wanted: Sequence[int], options: RunOptions | None) -> list[Any]:
        borrowed = self.inputs.bind(feed)
        if self._large and wanted:
            with _outputs.new_arrays(self.session, self._large, wanted) as written:
                self._compute(options, borrowed)
            return [written.pop(index) if index in written else self.results([index])[0] for index in wanted]
        self._compute(options, borrowed)
        return self.results(wanted)

    def _compute(self, options: RunOptions | None, borrowed: list[object]) -> None:
        """borrowed holds the inputs' memory meanwhile."""
        status = self._run() if options is None else options._run(self.session, self._run)
        if status:
            raise _native.exception_of(self._error, self.inputs.names)

    def results(self, wanted: Iterable[int]) -> list[Any]:
        results = []
        for index in wanted:
            result = self.outputs[index]()
            results.append(None if result is None else result.copy())
        return results


class Pool:
    """Lends a runner to each caller. When there is state to keep, there is one runner, and callers take turns."""

    def __init__(self, graph: Handle, keeps_state: bool, threads: ThreadPool | None) -> None:
        self._threads = threads
        self.graph = graph
        self._keeps_state = keeps_state
        self.restart()
        self._idle.append(self._add_runner())
        _all_pools.add(self)

    def new_runner(self) -> Runner:
        return Runner(self.graph, self._threads)

    def sibling(self) -> "Pool":
        return Pool(self.graph, self._keeps_state, self._threads)

    def restart(self) -> None:
        self._idle: list[Runner] = []
        self._sessions: list[Handle] = []
        self._turn = threading.Lock() if self._keeps_state else None

    def _add_runner(self) -> Runner:
        runner = self.new_runner()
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

    def _take(self) -> Runner:
        try:
            return self._idle.pop()
        except IndexError:
            return self._add_runner()

    def _lend(self, borrower: Callable[..., _Result], arguments: tuple[object, ...]) -> _Result:
        runner = self._take()
        try:
            return borrower(runner, *arguments)
        finally:
            self._idle.append(runner)

    @contextmanager
    def borrow(self) -> Iterator[Runner]:
        """As lend does, but too slowly for a small model's run."""
        with self._turn or nullcontext():
            runner = self._take()
            try:
                yield runner
            finally:
                self._idle.append(runner)

    def trim(self) -> None:
        with borrow_each([self] * max(len(self._idle), 1)) as runners:
            for runner in runners:
                library.clika_session_trim(runner.session)


@contextmanager
def borrow_each(pools: Sequence[Pool]) -> Iterator[list[Runner]]:
    """Every caller takes its turns in the same order, so that two never wait for each other."""
    keepers = [pool for pool in pools if pool._keeps_state]
    if len(set(keepers)) < len(keepers):
        raise InvalidArgument("a session with linked state is listed twice: fork it")
    with ExitStack() as held:
        order = sorted(range(len(pools)), key=lambda index: id(pools[index]))
        runners = {index: held.enter_context(pools[index].borrow()) for index in order}
        yield [runners[index] for index in range(len(pools))]


_all_runners: weakref.WeakSet[Runner] = weakref.WeakSet()
_all_pools: weakref.WeakSet[Pool] = weakref.WeakSet()


def _forget_sessions() -> None:
    """A forked child lacks the sessions' threads, and another thread may have been in the middle of a run."""
    for runner in _all_runners:
        runner.session.abandon()
    for pool in _all_pools:
        pool.restart()


os.register_at_fork(after_in_child=_forget_sessions)
