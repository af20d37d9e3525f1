"""Maps in the Python package, with ONNX Runtime as its peer."""

import clika
import numpy as np
import pytest
from onnx import TensorProto, helper
from small_models import reference


def dict_to_dicts(keys):
    """A model from a map to a sequence of maps, both with these keys."""
    key_type, vocabulary, labels = (
        (TensorProto.STRING, "string_vocabulary", "classlabels_strings")
        if isinstance(keys[0], str)
        else (TensorProto.INT64, "int64_vocabulary", "classlabels_int64s")
    )
    nodes = [
        helper.make_node("DictVectorizer", ["x"], ["row"], domain="ai.onnx.ml", **{vocabulary: keys}),
        helper.make_node("ZipMap", ["row"], ["y"], domain="ai.onnx.ml", **{labels: keys}),
    ]
    kind = helper.make_map_type_proto(key_type, helper.make_tensor_type_proto(TensorProto.FLOAT, None))
    ports = [helper.make_value_info("x", kind)], [helper.make_value_info("y", helper.make_sequence_type_proto(kind))]
    opsets = [helper.make_opsetid("ai.onnx.ml", 1), helper.make_opsetid("", 17)]
    return helper.make_model(
        helper.make_graph(nodes, "g", *ports), opset_imports=opsets, ir_version=8
    ).SerializeToString()


@pytest.mark.parametrize("keys", [["é", "b"], [7, -2]])
def test_dicts_go_in_and_come_out(keys):
    model = dict_to_dicts(keys)
    ours, theirs = clika.InferenceSession(model), reference(model)
    for got, expected in zip(
        ours.get_inputs() + ours.get_outputs(), theirs.get_inputs() + theirs.get_outputs(), strict=True
    ):
        assert (got.type, got.shape) == (expected.type, expected.shape)
    feed = {"x": {keys[1]: 0.1}}
    assert ours.run(None, feed) == theirs.run(None, feed)
    assert ours.run(None, {"x": {}}) == [[dict.fromkeys(keys, 0.0)]]


@pytest.mark.parametrize("value", [np.zeros(2), {"7": 1.0}, {7.5: 1.0}, {7: "text"}])
def test_what_is_not_such_a_dict_is_refused(value):
    with pytest.raises(clika.InvalidArgument, match='input "x"'):
        clika.InferenceSession(dict_to_dicts([7, -2])).run(None, {"x": value})
