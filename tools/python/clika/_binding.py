"""ONNX Runtime's IOBinding: inputs and outputs that are named once, for many runs."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from numpy.typing import NDArray

from . import _tensors
from ._errors import InvalidArgument
from ._options import RunOptions
from ._ports import NodeArg
from ._providers import require_cpu_device
from ._runners import Runner
from ._values import ElementType, OrtValue, dtype_of


class HasPorts(Protocol):
    def get_inputs(self) -> list[NodeArg]: ...
    def get_outputs(self) -> list[NodeArg]: ...


def _host_array(element_type: ElementType | None, shape: Sequence[int] | None, address: int) -> NDArray[Any]:
    if element_type is None or shape is None:
        raise InvalidArgument("a buffer needs its element_type and shape")
    dtype = dtype_of(element_type)
    if dtype.kind in "USO":
        raise InvalidArgument("strings cannot be bound by address")
    if any(extent < 0 for extent in shape) or (not address and all(shape)):
        raise InvalidArgument(f"no buffer has the shape {list(shape)} and the address {address}")
    return _tensors.view(address, dtype, shape)


def _require_port(name: str, names: list[str], kind: str) -> None:
    if name not in names:
        raise InvalidArgument(f'there is no {kind} "{name}"; the model has {", ".join(names)}')


class IOBinding:
    """Memory that is bound by address stays the caller's to keep alive. An output may share an input's."""

    def __init__(self, session: HasPorts) -> None:
        self._input_names = [port.name for port in session.get_inputs()]
        self._output_names = [port.name for port in session.get_outputs()]
        self._feed: dict[str, Any] = {}
        self._targets: dict[str, NDArray[Any] | None] = {}  # None: each run makes a new array
        self._results: dict[str, Any] = {}

    def bind_cpu_input(self, name: str, arr_on_cpu: Any) -> None:
        _require_port(name, self._input_names, "input")
        self._feed[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self.bind_cpu_input(name, ortvalue._contents)

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: ElementType,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        require_cpu_device(device_type)
        self.bind_cpu_input(name, _host_array(element_type, shape, buffer_ptr))

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: ElementType | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        require_cpu_device(device_type)
        self._bind_target(name, _host_array(element_type, shape, buffer_ptr) if buffer_ptr else None)

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._bind_target(name, ortvalue.numpy())

    def _bind_target(self, name: str, target: NDArray[Any] | None) -> None:
        _require_port(name, self._output_names, "output")
        self._targets[name] = self._results[name] = target

    def clear_binding_inputs(self) -> None:
        self._feed.clear()

    def clear_binding_outputs(self) -> None:
        self._targets.clear()
        self._results.clear()

    def get_outputs(self) -> list[OrtValue]:
        """In the order in which they were bound."""
        return [OrtValue(result) for result in self._results.values()]

    def copy_outputs_to_cpu(self) -> list[Any]:
        return [None if result is None else result.copy() for result in self._results.values()]

    def synchronize_inputs(self) -> None:
        """The CPU has nothing to wait for."""

    def synchronize_outputs(self) -> None:
        """The CPU has nothing to wait for."""

    def _run(self, runner: Runner, indices_of: Callable[[list[str]], list[int]], options: RunOptions | None) -> None:
        """No buffer is written unless all fit."""
        if not self._targets:
            raise InvalidArgument("no output is bound")
        indices = indices_of(list(self._targets))
        runner.run(self._feed, (), options)
        named = {name: runner.outputs[index]() for name, index in zip(self._targets, indices, strict=True)}
        for name, target in self._targets.items():
            if target is not None:
                _require_fit(name, named[name], target)
        for name, target in self._targets.items():
            if target is None:
                self._results[name] = None if named[name] is None else named[name].copy()
            else:
                target[...] = named[name]


def _require_fit(name: str, result: Any, target: NDArray[Any]) -> None:
    found = OrtValue(result).numpy()
    if (found.dtype, found.shape) != (target.dtype, target.shape):
        wanted = f"{target.dtype}{list(target.shape)}"
        raise InvalidArgument(f'output "{name}" is {found.dtype}{list(found.shape)}, and its buffer is {wanted}')
