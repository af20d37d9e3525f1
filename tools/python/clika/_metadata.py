"""What a model says about itself. The library skips these fields, so they are read from the file when asked for."""

import io
from collections.abc import Iterator
from functools import cached_property
from typing import BinaryIO

from ._errors import InvalidModel

# Field numbers of onnx.proto, in ModelProto and then in its GraphProto.
_VERSION, _GRAPH = 5, 7
_MODEL_TEXTS = {2: "producer_name", 4: "domain", 6: "description"}
_GRAPH_TEXTS = {2: "graph_name", 10: "graph_description"}

_VARINT, _DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}
_NO_VERSION = 2**63 - 1


def _varint(file: BinaryIO) -> int:
    number = 0
    for shift in range(0, 70, 7):
        byte = file.read(1)
        if not byte:
            break
        number |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            return number
    raise InvalidModel("the model's file has changed since it was loaded")


def _fields(file: BinaryIO, size: int) -> Iterator[tuple[int, int, int]]:
    """The number, wire type and value of each field. For one with contents, that is their size, and they come next."""
    end = file.tell() + size
    while file.tell() < end:
        number, wire_type = divmod(_varint(file), 8)
        value = _FIXED_SIZES.get(wire_type) or _varint(file)
        following = file.tell() + (0 if wire_type == _VARINT else value)
        yield number, wire_type, value
        file.seek(following)


class ModelMetadata:
    def __init__(self, source: str | bytes, custom_metadata_map: dict[str, str]) -> None:
        """source is a path, or the model's bytes."""
        self._source = source
        self.custom_metadata_map = custom_metadata_map

    producer_name = property(lambda self: self._header.get("producer_name", ""))
    domain = property(lambda self: self._header.get("domain", ""))
    description = property(lambda self: self._header.get("description", ""))
    graph_name = property(lambda self: self._header.get("graph_name", ""))
    graph_description = property(lambda self: self._header.get("graph_description", ""))
    version = property(lambda self: self._header.get("version", _NO_VERSION))

    @cached_property
    def _header(self) -> dict[str, str | int]:
        header: dict[str, str | int] = {}
        with io.BytesIO(self._source) if isinstance(self._source, bytes) else open(self._source, "rb") as file:
            size = file.seek(0, io.SEEK_END)
            file.seek(0)
            _read_message(file, size, _MODEL_TEXTS, header)
        return header


def _read_message(file: BinaryIO, size: int, texts: dict[int, str], header: dict[str, str | int]) -> None:
    is_model = texts is _MODEL_TEXTS
    for number, wire_type, value in _fields(file, size):
        if wire_type == _DELIMITED and number in texts:
            header[texts[number]] = file.read(value).decode(errors="replace")
        elif is_model and (number, wire_type) == (_GRAPH, _DELIMITED):
            _read_message(file, value, _GRAPH_TEXTS, header)
        elif is_model and (number, wire_type) == (_VERSION, _VARINT):
            header["version"] = value - (value >> 63 << 64)  # two's complement
