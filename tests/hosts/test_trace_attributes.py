"""A trace refuses misspelt attributes, so it must know every one that the published schemas list."""

import ctypes
from ctypes import POINTER, Structure, c_char_p, c_float, c_int, c_int64, c_size_t, c_void_p

import onnx.defs
from clika._native import Error, library
from onnxruntime.capi._pybind_state import get_all_operator_schema

OLDEST_OPSET, NEWEST_OPSET = 7, 26
INT = 2


class Attribute(Structure):
    _fields_ = [
        ("name", c_char_p),
        ("kind", c_int),
        ("real", c_float),
        ("integer", c_int64),
        ("data", c_void_p),
        ("count", c_size_t),
    ]


def fault_of(op, opset, names):
    library.clika_trace_op.argtypes = [c_void_p, c_char_p, c_void_p, c_size_t, POINTER(Attribute), c_size_t]
    trace, error = c_void_p(), Error()
    assert library.clika_trace_create(opset, ctypes.byref(trace), None) == 0
    attributes = (Attribute * len(names))(*(Attribute(name.encode(), INT) for name in names))
    library.clika_trace_op(trace, op.encode(), None, 0, attributes, len(names))
    library.clika_trace_status(trace, ctypes.byref(error))
    library.clika_trace_destroy(trace)
    return error.message.decode()


def published_attributes():
    for schema in onnx.defs.get_all_schemas_with_history():
        if schema.domain != "":
            continue
        opset = max(schema.since_version, OLDEST_OPSET)
        if opset <= NEWEST_OPSET and onnx.defs.get_schema(schema.name, opset).since_version == schema.since_version:
            yield schema.name, opset, list(schema.attributes)
    for schema in get_all_operator_schema():
        if schema.domain == "com.microsoft":
            yield f"{schema.domain}.{schema.name}", NEWEST_OPSET, list(schema.attributes)


def test_a_misspelt_attribute_is_refused():
    assert fault_of("Softmax", 21, ["axes"]) == 'Softmax has no attribute "axes"; the nearest is "axis"'


def test_no_published_attribute_is_taken_for_a_misspelling():
    cases = list(published_attributes())
    assert len(cases) > 500
    assert [case for case in cases if "has no attribute" in fault_of(*case)] == []
