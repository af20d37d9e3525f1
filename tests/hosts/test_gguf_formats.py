"""DequantizePacked against ONNX's reference, on random blocks. ONNX's own cases cover four of its formats."""

import re

import clika
import numpy as np
import onnx.defs
import pytest
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator

FORMATS = re.findall(r"\| (gguf:\w+) \| \w+ \| (\d+) \| (\d+) \|", onnx.defs.get_schema("DequantizePacked").doc)
BLOCKS = 128


def test_the_formats_are_found():
    assert len(FORMATS) == 27


@pytest.mark.parametrize(("name", "elements", "size"), FORMATS)
def test_each_format_gives_the_same_numbers(name, elements, size):
    node = helper.make_node("DequantizePacked", ["x"], ["y"], format=name, shape=[BLOCKS, int(elements)])
    x = np.random.default_rng(0).integers(0, 256, BLOCKS * int(size), np.uint8)
    inputs = [helper.make_tensor_value_info("x", TensorProto.UINT8, x.shape)]
    outputs = [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)]
    model = helper.make_model(helper.make_graph([node], "g", inputs, outputs))
    with np.errstate(all="ignore"):
        expected = ReferenceEvaluator(model).run(None, {"x": x})
    got = clika.InferenceSession(model.SerializeToString()).run(None, {"x": x})
    np.testing.assert_array_equal(got[0], expected[0])
