"""ONNX Runtime's devices and global switches. clika has only the CPU, keeps no log and sends no telemetry."""

from collections.abc import Mapping, Sequence
from typing import Any

from ._errors import Unsupported

CPU = "CPUExecutionProvider"

Providers = Sequence[str | tuple[str, Mapping[Any, Any]]]
ProviderOptions = Sequence[Mapping[Any, Any]]


def require_cpu_provider(providers: Providers | None) -> None:
    """Those listed beside the CPU's are passed over, as ONNX Runtime does with any that it lacks."""
    listed = [providers] if providers and isinstance(providers, str) else providers or [CPU]
    if CPU not in (provider if isinstance(provider, str) else provider[0] for provider in listed):
        raise Unsupported(f"clika runs only on the CPU, and providers leaves out {CPU}")


def require_cpu_device(device_type: str) -> None:
    if device_type.lower() != "cpu":
        raise Unsupported(f'clika runs only on the CPU, and the device is "{device_type}"')


def get_available_providers() -> list[str]:
    return [CPU]


def get_all_providers() -> list[str]:
    return [CPU]


def get_device() -> str:
    return "CPU"


def disable_telemetry_events() -> None:
    """There are none."""


def enable_telemetry_events() -> None:
    """There are none."""


def set_default_logger_severity(level: int) -> None:
    """There is no log."""


def set_default_logger_verbosity(level: int) -> None:
    """There is no log."""


def preload_dlls(cuda: bool = True, cudnn: bool = True, msvc: bool = True, directory: str | None = None) -> None:
    """The CPU needs none of them."""
