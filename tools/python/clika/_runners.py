"""The library's sessions, each of which serves one thread at a time."""

import os
import threading
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

from . import _maps, _native, _tensors
from ._native import Handle, library


class Runner:
    def __init__(self, graph: Handle) -> None:
        self.session = Handle.create(library.clika_session_create, graph, None, destroy=library.clika_session_destroy)
        self._inputs = {_native.decode(port.name): port for port in _native.items(library.clika_graph_input, graph)}
        self._input_names = list(self._inputs)
        self._outputs = list(_native.items(library.clika_graph_output, graph))
        self._keys = {index: _maps.keys_of(port) for index, port in enumerate(self._outputs) if port.keys}
        self._bound: set[str] = set()
        _all_runners.add(self)

    def run(self, feed: Mapping[str, Any], wanted: Sequence[int]) -> list[Any]:
        # The last run's arrays may be gone. Binding over all of them keeps its plan, which unbinding would not.
        if not self._bound <= feed.keys():
            library.clika_session_unbind_all(self.session)
        self._bound = set(feed)
        borrowed: list[object] = []
        for name, value in feed.items():
            self._bind(name, value, borrowed)
        _native.call(library.clika_session_run, self.session, inputs=self._input_names)
        return [self._output(index) for index in wanted]

    def _bind(self, name: str, value: Any, borrowed: list[object]) -> None:
        port = self._inputs.get(name)
        bound: _native.Tensor | _native.TensorSequence | None
        if port is None:
            # The library refuses the name, and knows the nearest one.
            bind, bound = library.clika_session_bind, None
        elif port.kind == _native.TENSOR:
            bind, bound = library.clika_session_bind, _tensors.borrow(value, port.dtype, borrowed)
        elif port.kind == _native.MAP:
            bind, bound = library.clika_session_bind_sequence, _maps.borrow(name, value, port, borrowed)
        else:
            values = [] if value is None else [value] if port.kind == _native.OPTIONAL_TENSOR else value
            items = (_native.Tensor * len(values))(*(_tensors.borrow(item, port.dtype, borrowed) for item in values))
            bind, bound = (
                library.clika_session_bind_sequence,
                _native.TensorSequence(value is not None, len(items), items),
            )
        _native.call(bind, self.session, _native.encode(name), bound, inputs=self._input_names)

    def _output(self, index: int) -> Any:
        port = self._outputs[index]
        if index in self._keys:
            return _maps.zip_rows(self._keys[index], library.clika_session_output(self.session, index).contents)
        if port.kind == _native.TENSOR:
            tensor = library.clika_session_output(self.session, index).contents
            return None if port.linked and not tensor.data else _tensors.copy(tensor)
        sequence = library.clika_session_output_sequence(self.session, index).contents
        if not sequence.present:
            return None
        items = [_tensors.copy(sequence.items[at]) for at in range(sequence.count)]
        return items[0] if port.kind == _native.OPTIONAL_TENSOR else items


class Pool:
    """Lends a runner to each caller. When there is state to keep, there is one runner, and callers take turns."""

    def __init__(self, graph: Handle, keeps_state: bool) -> None:
        self._graph = graph
        self._keeps_state = keeps_state
        self.restart()
        self._idle.append(Runner(graph))
        _all_pools.add(self)

    def restart(self) -> None:
        self._idle: list[Runner] = []
        self._turn = threading.Lock() if self._keeps_state else nullcontext()

    @contextmanager
    def lend(self) -> Iterator[Runner]:
        with self._turn:
            runner = self._take_idle() or Runner(self._graph)
            try:
                yield runner
            finally:
                self._idle.append(runner)

    def _take_idle(self) -> Runner | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None


_all_runners: weakref.WeakSet[Runner] = weakref.WeakSet()
_all_pools: weakref.WeakSet[Pool] = weakref.WeakSet()


def _forget_sessions() -> None:
    """A forked child lacks the sessions' threads, so it can neither run nor destroy them."""
    for runner in _all_runners:
        runner.session.abandon()
    for pool in _all_pools:
        pool.restart()


os.register_at_fork(after_in_child=_forget_sessions)
