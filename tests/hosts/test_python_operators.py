"""Operators that are written in Python, and the example in C."""

import gc
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import clika
import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

X = np.array([1, -2, 3], np.float32)


def model(op, inputs=("x",), outputs=("y",), **attributes):
    """The operator on x, and on the constant k."""
    nodes = [helper.make_node(op, inputs, outputs, "mine", domain="org.example", **attributes)]
    ports = [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["n"])]
    results = [helper.make_empty_tensor_value_info(name) for name in outputs]
    graph = helper.make_graph(nodes, "g", ports, results, [numpy_helper.from_array(np.array(2), "k")])
    opsets = [helper.make_opsetid("org.example", 1), helper.make_opsetid("", 17)]
    return helper.make_model(graph, opset_imports=opsets).SerializeToString()


REPEAT = clika.Operator(
    "org.example.Repeat",
    shape=lambda x, times=2: clika.TensorType(x.dtype, [x.shape[0] * times]),
    run=lambda x, times=2: np.repeat(x, times),
    monotonic=True,
)


def test_an_operator_runs_bounded_from_many_threads():
    session = clika.InferenceSession(model("Repeat", times=3), dims={"n": (1, 2, 50)}, operators=[replace(REPEAT)])
    gc.collect()
    assert session.memory.bounded
    feeds = [np.arange(n, dtype=np.float32) for n in range(1, 51)]
    with ThreadPoolExecutor(4) as pool:
        for x, (y,) in zip(feeds, pool.map(lambda x: session.run(None, {"x": x}), feeds), strict=True):
            np.testing.assert_array_equal(y, np.repeat(x, 3))


def test_functions_see_constants_absent_inputs_and_attributes():
    attributes = {"f": 0.5, "i": 7, "s": "é", "fs": [1.5], "ns": [1, 2], "ss": ["a", "b"]}
    seen = []

    def shape(x, absent, k, t, **others):
        assert (x.value, absent, t.tolist(), others) == (None, None, X.tolist(), attributes)
        return clika.TensorType(x.dtype, [int(k.value)]), clika.TensorType(bool, x.shape)

    def run(x, _absent, k, **_):
        seen.append(x)
        return x[:k], x > 0

    source = model("Head", ["x", "", "k"], ["y", "z"], t=numpy_helper.from_array(X), **attributes)
    session = clika.InferenceSession(source, operators=[clika.Operator("org.example.Head", shape, run)])
    assert [each.tolist() for each in session.run(None, {"x": X})] == [[1, -2], [True, False, True]]
    del session
    assert seen[0].tolist() == X.tolist()


def test_an_exception_is_the_cause_of_the_runs_failure():
    picky = replace(REPEAT, run=lambda x: np.repeat(x, 2) * {3: 1}[len(x)])
    session = clika.InferenceSession(model("Repeat"), operators=[picky])
    with pytest.raises(clika.InvalidInput, match=r'node "mine" \(org.example.Repeat\): KeyError: 2') as caught:
        session.run(None, {"x": X[:2]})
    assert isinstance(caught.value.__cause__, KeyError)
    assert len(session.run(None, {"x": X})[0]) == 6


def test_an_interrupt_stays_one():
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        clika.InferenceSession(model("Repeat"), operators=[replace(REPEAT, shape=interrupt)])
    with pytest.raises(KeyboardInterrupt):
        clika.InferenceSession(model("Repeat"), operators=[replace(REPEAT, run=interrupt)]).run(None, {"x": X})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"run": lambda x: x}, r"float32 \(3,\), and shape as float32 \(6,\)"),
        ({"run": lambda _: np.zeros(6)}, r"float64 \(6,\), and shape as float32"),
        ({"run": lambda _: ()}, "1 outputs, and the function returned 0"),
        ({"shape": lambda x: x.shape}, "not a clika.TensorType"),
        ({"shape": lambda x: clika.TensorType(x.dtype, [2**64 + 6])}, "no tensor has the shape"),
        ({"name": "Relu"}, "cannot be replaced"),
        ({"name": "org.example.Other"}, "unsupported operator: org.example.Repeat.*operators"),
    ],
)
def test_faulty_operators_are_refused(change, message):
    with pytest.raises(clika.Error, match=message):
        clika.InferenceSession(model("Repeat"), operators=[replace(REPEAT, **change)]).run(None, {"x": X})


def test_the_example_in_c_repeats(examples, tmp_path):
    (tmp_path / "model.onnx").write_bytes(model("Repeat", times=3))
    command = [examples / "example-operator", tmp_path / "model.onnx", "1", "2.5"]
    assert subprocess.check_output(command, text=True) == "1 1 1 2.5 2.5 2.5 (bounded)\n"
