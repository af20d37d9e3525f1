"""clika in the place of onnxruntime. Tests that take `ort` run on both, so ONNX Runtime vouches for them."""

import os
import queue
import subprocess
import sys
import threading

import clika
import numpy as np
import onnx
import onnxruntime
import pytest
from small_models import model

NEGATE = model("g (float[rows, 2] x) => (float[rows, 2] y, int64[2] size) {y = Neg(x) size = Shape(x)}")
ENDLESS = model(
    """g (bool go, float x) => (float y) {
        y = Loop("", go, x) <body = b (int64 i, bool c, float v) => (bool d, float w) {d = Identity(c) w = Neg(v)}>
    }"""
)
X = np.array([[1, 2], [3, 4]], "f")


@pytest.fixture(params=[onnxruntime, clika], ids=["onnxruntime", "clika"])
def ort(request):
    return request.param


def test_options_and_providers_are_taken_by_position(ort):
    options = ort.SessionOptions()
    options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = False
    options.execution_mode = ort.ExecutionMode.ORT_PARALLEL
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_free_dimension_override_by_name("rows", 2)
    options.add_free_dimension_override_by_name("absent", 3)
    session = ort.InferenceSession(NEGATE, options, [("CPUExecutionProvider", {})])
    assert session.get_inputs()[0].shape == [2, 2]
    assert session.get_providers() == ["CPUExecutionProvider"]
    assert session.get_provider_options() == {"CPUExecutionProvider": {}}
    assert session.get_session_options().get_session_config_entry("session.intra_op.allow_spinning") == "0"
    assert session.get_overridable_initializers() == []
    np.testing.assert_array_equal(session.run(["y"], {"x": X}, ort.RunOptions())[0], -X)
    with pytest.raises(AttributeError):
        options.intra_op_threads = 1


@pytest.mark.parametrize("name", ["SessionOptions", "RunOptions"])
def test_the_options_have_the_same_fields_and_defaults(name):
    ours, theirs = getattr(clika, name)(), getattr(onnxruntime, name)()
    fields = [field for field in dir(theirs) if field[0] != "_" and not callable(getattr(theirs, field))]
    for field in fields:
        default = getattr(theirs, field)
        assert getattr(ours, field) == getattr(default, "value", default)
    assert "logid" in fields


def test_threads_and_the_optimization_level_are_honoured():
    options = clika.SessionOptions()
    options.intra_op_num_threads = 3
    assert clika.InferenceSession(NEGATE, options).threads == 3
    assert clika.InferenceSession(NEGATE, options, threads=1).threads == 1

    chain = model("g (float[9999] x) => (float[9999] y) {a = Neg(x) b = Identity(a) c = Neg(x) y = Add(b, c)}")
    options.graph_optimization_level = clika.GraphOptimizationLevel.ORT_DISABLE_ALL
    plain = clika.InferenceSession(chain, options).memory
    assert plain == clika.InferenceSession(chain, threads=3, optimize=False).memory
    assert plain != clika.InferenceSession(chain, threads=3).memory


@pytest.mark.parametrize(
    "ask",
    [
        lambda options: setattr(options, "enable_profiling", True),
        lambda options: setattr(options, "optimized_model_filepath", "out.onnx"),
        lambda options: options.register_custom_ops_library("ops.so"),
        lambda options: options.add_initializer("w", clika.OrtValue.ortvalue_from_numpy(X)),
        lambda options: options.add_free_dimension_override_by_denotation("DATA_BATCH", 1),
        lambda options: options.add_session_config_entry("session.load_model_format", "ORT"),
        lambda options: clika.OrtValue.ortvalue_from_numpy(X, "cuda"),
    ],
)
def test_what_clika_cannot_do_is_refused(ask):
    options = clika.SessionOptions()
    with pytest.raises(clika.Unsupported):
        ask(options)
        clika.InferenceSession(NEGATE, options)


def test_bytes_find_their_external_data(ort, tmp_path):
    proto = onnx.load_from_string(model("g (float[2, 2] x) => (float[2, 2] y) {y = Add(x, w)}", w=(2, 2)))
    weights = onnx.numpy_helper.to_array(proto.graph.initializer[0])
    onnx.save(proto, tmp_path / "model.onnx", save_as_external_data=True, size_threshold=0)
    options = ort.SessionOptions()
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(tmp_path))
    session = ort.InferenceSession((tmp_path / "model.onnx").read_bytes(), options)
    np.testing.assert_array_equal(session.run(None, {"x": X})[0], X + weights)


def test_a_model_describes_itself(ort, tmp_path):
    proto = onnx.load_from_string(NEGATE)
    proto.producer_name, proto.domain, proto.doc_string, proto.model_version = "maker", "org.example", "é" * 200, -7
    proto.graph.doc_string = "negates"
    onnx.save(proto, tmp_path / "model.onnx")
    for source in (tmp_path / "model.onnx", proto.SerializeToString()):
        meta = ort.InferenceSession(source).get_modelmeta()
        assert (meta.producer_name, meta.domain, meta.description) == ("maker", "org.example", "é" * 200)
        assert (meta.version, meta.graph_name, meta.graph_description) == (-7, "g", "negates")
        assert meta.custom_metadata_map == {"k": "v"}
    assert ort.InferenceSession(NEGATE).get_modelmeta().version == 2**63 - 1


def test_terminate_stops_a_run_and_later_ones_until_cleared(ort):
    session, options = ort.InferenceSession(ENDLESS), ort.RunOptions()
    endless, short = ({"go": np.array(go), "x": np.array(1, "f")} for go in (True, False))
    threading.Timer(0.05, setattr, (options, "terminate", True)).start()
    for feed in (endless, short):
        with pytest.raises(ort.capi.onnxruntime_pybind11_state.Fail):
            session.run(None, feed, options)
    assert session.run(None, short) == [1]
    options.terminate = False
    assert session.run(None, short, options) == [1]


def test_failures_are_caught_by_onnx_runtimes_names(ort):
    errors = ort.capi.onnxruntime_pybind11_state
    session = ort.InferenceSession(NEGATE)
    for kind, fail in [
        (errors.NoSuchFile, lambda: ort.InferenceSession("absent.onnx")),
        (errors.InvalidProtobuf, lambda: ort.InferenceSession(b"not a model")),
        (errors.InvalidGraph, lambda: ort.InferenceSession(NEGATE.replace(b"Neg", b"Nag"))),
        (errors.InvalidArgument, lambda: session.run(None, {"x": X[0]})),
        (errors.InvalidArgument, lambda: session.run(None, {"x": X.astype("d")})),
        (errors.InvalidArgument, lambda: session.run(["z"], {"x": X})),
        (ValueError, lambda: session.run(None, {})),
    ]:
        with pytest.raises(kind):
            fail()


def test_values_share_memory_with_their_arrays(ort):
    array = X.copy()
    value = ort.OrtValue.ortvalue_from_numpy(array)
    assert (value.shape(), value.data_type(), value.element_type()) == ([2, 2], "tensor(float)", 1)
    assert (value.data_ptr(), value.device_name(), value.tensor_size_in_bytes()) == (array.ctypes.data, "cpu", 16)
    value.update_inplace(X + 1)
    np.testing.assert_array_equal(array, X + 1)

    session = ort.InferenceSession(NEGATE)
    y, size = session.run_with_ort_values(None, {"x": value})
    assert (y.is_tensor(), size.data_type()) == (True, "tensor(int64)")
    np.testing.assert_array_equal(session.run(["y"], {"x": y})[0], X + 1)


def test_a_binding_reads_and_writes_the_callers_memory(ort):
    session = ort.InferenceSession(NEGATE)
    x, y = X.copy(), np.zeros_like(X)
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
    binding.bind_output("size")
    binding.bind_output("y", "cpu", 0, onnx.TensorProto.FLOAT, y.shape, y.ctypes.data)
    for _ in range(2):
        x += 1
        session.run_with_iobinding(binding)
        np.testing.assert_array_equal(y, -x)
    assert [result.tolist() for result in binding.copy_outputs_to_cpu()] == [[2, 2], y.tolist()]
    assert binding.get_outputs()[1].data_ptr() == y.ctypes.data

    binding.bind_cpu_input("x", X[:1])
    with pytest.raises((RuntimeError, clika.InvalidArgument)):
        session.run_with_iobinding(binding)

    binding.clear_binding_outputs()
    row = ort.OrtValue.ortvalue_from_shape_and_type([1, 2], np.float32)
    binding.bind_ortvalue_output("y", row)
    session.run_with_iobinding(binding)
    assert row.numpy().tolist() == [[-1, -2]]


def test_a_bound_output_can_be_the_next_input(ort):
    session = ort.InferenceSession(NEGATE)
    binding, value, corners = ort.IOBinding(session), ort.OrtValue.ortvalue_from_numpy(X), []
    for _ in range(3):
        binding.bind_ortvalue_input("x", value)
        binding.bind_output("y", "cpu")
        session.run_with_iobinding(binding)
        (value,) = binding.get_outputs()
        corners.append(value.numpy()[0, 0])
    assert corners == [-1, 1, -1]


def test_an_asynchronous_run_reports_to_its_callback():
    session, reports = clika.InferenceSession(NEGATE), queue.Queue()
    session.run_async(["y"], {"x": X}, lambda *report: reports.put(report), "first")
    (y,), user_data, message = reports.get(timeout=60)
    assert (y.tolist(), user_data, message) == ((-X).tolist(), "first", "")
    session.run_async(None, {"x": X[0]}, lambda *report: reports.put(report), None)
    assert "rank" in reports.get(timeout=60)[2]


def test_submodules_work_under_the_other_name():
    program = """
import sys, clika
sys.modules["onnxruntime"] = clika
from onnxruntime.capi.onnxruntime_pybind11_state import NoSuchFile
from onnxruntime.capi._pybind_state import get_available_providers
from onnxruntime.capi.onnxruntime_inference_collection import InferenceSession
from onnxruntime.transformers.io_binding_helper import TypeHelper
import onnxruntime.capi
assert onnxruntime.capi.onnxruntime_pybind11_state.NoSuchFile is NoSuchFile
try:
    InferenceSession("absent.onnx")
except NoSuchFile:
    print(*get_available_providers(), TypeHelper.ort_type_to_numpy_type("tensor(int64)").__name__)
"""
    environment = {**os.environ, "PYTHONPATH": os.path.dirname(clika.__path__[0])}
    output = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert output == "CPUExecutionProvider int64\n"
