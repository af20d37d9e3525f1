"""The 6-bit floats against ONNX's reference, which has no cases for them."""

import clika
import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

SIX_BITS = pytest.mark.parametrize("code", [TensorProto.FLOAT6E2M3, TensorProto.FLOAT6E3M2])
# Every value and every tie between two, and some too large. Their count leaves the last byte partly empty.
NUMBERS = np.arange(-1025, 1026, dtype=np.float32) / 32


def check(nodes, *constants):
    ports = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n"])] for name in "xy"]
    model = helper.make_model(helper.make_graph(nodes, "g", *ports, constants))
    feeds = {"x": NUMBERS}
    got = clika.InferenceSession(model.SerializeToString()).run(None, feeds)
    np.testing.assert_array_equal(got[0], ReferenceEvaluator(model).run(None, feeds)[0])


def widen(name):
    return helper.make_node("Cast", [name], ["y"], to=TensorProto.FLOAT)


@SIX_BITS
def test_casts_round_and_saturate(code):
    check([helper.make_node("Cast", ["x"], ["narrow"], to=code), widen("narrow")])


@SIX_BITS
def test_quantizing(code):
    nodes = [
        helper.make_node("QuantizeLinear", ["x", "scale"], ["codes"], output_dtype=code),
        helper.make_node("DequantizeLinear", ["codes", "scale"], ["y"]),
    ]
    check(nodes, numpy_helper.from_array(np.float32(0.5), "scale"))


@SIX_BITS
def test_both_ways_to_store_a_tensor(code):
    codes = np.arange(1, 64, dtype=np.uint8)
    check([widen("w")], numpy_helper.from_array(codes.view(helper.tensor_dtype_to_np_dtype(code)), "w"))
    check([widen("w")], TensorProto(name="w", data_type=code, dims=[63], int32_data=codes))
