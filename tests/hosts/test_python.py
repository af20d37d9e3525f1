"""The Python package, with ONNX Runtime as its peer."""

import gc
import linecache
import multiprocessing
import pickle
import re
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import clika
import ml_dtypes
import numpy as np
import pytest
import small_models
from small_models import model, reference

NEGATE = model("g (float[rows, columns] x) => (float[rows, columns] y) {y = Neg(x)}")
CONTAINERS = model(
    """g (seq(float[n]) list, optional(float[2]) maybe, float[?, 3] x, float scalar)
        => (seq(float) longer, bool given, optional(float[2]) same, float[?, 3] y) <int64 first = {0}> {
        head = SequenceAt(list, first)
        longer = SequenceInsert(list, head)
        given = OptionalHasElement(maybe)
        same = Identity(maybe)
        y = Mul(x, scalar)
    }"""
)


def identity(onnx_type):
    return clika.InferenceSession(model(f"g ({onnx_type}[] x) => ({onnx_type}[] y) {{y = Identity(x)}}"))


def sentences(batch, tokens):
    ids = np.random.default_rng(batch * tokens).integers(0, small_models.VOCABULARY, (batch, tokens))
    return {"input_ids": ids, "attention_mask": np.ones_like(ids)}


def described(ports):
    return [(port.name, port.type, port.shape) for port in ports]


@pytest.mark.parametrize("source", [small_models.encoder(), small_models.decoder(), CONTAINERS], ids=range(3))
def test_ports_match_onnx_runtime(source):
    ours, theirs = clika.InferenceSession(source, providers=["CPUExecutionProvider"]), reference(source)
    assert described(ours.get_inputs()) == described(theirs.get_inputs())
    assert described(ours.get_outputs()) == described(theirs.get_outputs())
    assert ours.metadata == theirs.get_modelmeta().custom_metadata_map == {"k": "v"}


def test_results_match_onnx_runtime(digits_model):
    feed = {"image": np.random.default_rng(0).random((5, 1, 8, 8), "f")}
    for source in (digits_model, str(digits_model), digits_model.read_bytes()):
        (got,) = clika.InferenceSession(source).run(None, feed)
        np.testing.assert_allclose(got, reference(digits_model).run(None, feed)[0], atol=1e-5, strict=True)


def test_sequences_optionals_and_the_choice_of_outputs():
    session = clika.InferenceSession(CONTAINERS)
    feed = {"list": [np.ones(1, "f"), np.zeros(2, "f")], "maybe": None, "x": [[1, 2, 3]], "scalar": np.float32(2)}
    y, longer, same = session.run(["y", "longer", "same"], feed)
    assert (y.tolist(), [item.tolist() for item in longer], same) == ([[2, 4, 6]], [[1], [0, 0], [1]], None)
    _, given, same, _ = session.run([], {**feed, "maybe": np.ones(2, "f")})
    assert (given.shape, given.item(), same.tolist()) == ((), True, [1, 1])


@pytest.mark.parametrize(
    ("onnx_type", "dtype"),
    [(f"{sign}int{bits}",) * 2 for sign in ("", "u") for bits in (8, 16, 32, 64)]
    + [("float", "f"), ("double", "d"), ("float16", "e"), ("bool", "?")]
    + [("bfloat16", ml_dtypes.bfloat16), ("float8e4m3fn", ml_dtypes.float8_e4m3fn)],
)
def test_every_dtype_comes_back(onnx_type, dtype):
    session = identity(onnx_type)
    for array in (np.arange(6).reshape(2, 3).astype(dtype), np.zeros((0, 3), dtype), np.array(1).astype(dtype)):
        np.testing.assert_array_equal(session.run(None, {"x": array})[0], array, strict=True)


def test_strings_come_back():
    words = [["", "naïve"], ["a\0b", "日本"]]
    for given in (words, np.array(words), np.array(words, object)):
        (got,) = identity("string").run(None, {"x": given})
        assert (got.dtype, got.tolist()) == (object, words)
    with pytest.raises(clika.InvalidArgument, match="only strings"):
        identity("string").run(None, {"x": np.array([1], object)})


def test_arrays_that_are_not_dense_are_read_correctly():
    square = np.arange(16, dtype="f").reshape(4, 4)
    unaligned = np.frombuffer(b"\0" + square.tobytes(), "f", offset=1).reshape(4, 4)
    for array in (square.T, square[::-2, 1:], square.astype(">f"), unaligned, np.broadcast_to(square[0], (2, 4))):
        np.testing.assert_array_equal(clika.InferenceSession(NEGATE).run(None, {"x": array})[0], -array)


def test_a_dense_input_is_not_copied():
    session = clika.InferenceSession(model("g (float[n] x) => (float[1] y) {y = ReduceMax(x)}"))
    large = np.ones(1_000_000, "f")
    large.flags.writeable = False
    tracemalloc.start()
    assert session.run(None, {"x": large})[0] == 1
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < large.nbytes / 10


def test_each_run_sees_its_own_feed_whatever_came_before():
    session = clika.InferenceSession(model("g (float[] x, float[] z) => (float[] y) {y = Sub(x, z)}"))
    random = np.random.default_rng(0)
    shapes = [(), (1,), (2, 3), (3, 2), (0, 2), (16384,), (16385,)]
    forms = [np.asarray, np.asarray, np.asfortranarray, lambda array: array.astype(">f"), clika.OrtValue]
    shape = shapes[0]
    for _ in range(300):
        shape = shapes[random.integers(len(shapes))] if random.random() < 0.3 else shape
        x, z = (np.array(random.normal(size=shape), "f") for _ in range(2))
        if random.random() < 0.2:
            with pytest.raises(clika.InvalidArgument):
                session.run(None, [{"x": x}, {"x": x, "z": z.astype("d")}, {"x": x, "w": z}][random.integers(3)])
        feed = {"x": forms[random.integers(len(forms))](x) if shape else x, "z": z}
        np.testing.assert_array_equal(session.run(None, feed)[0], x - z, strict=True)


def test_large_results_are_never_written_again():
    source = model("""g (float[n] x) => (float[n] y, int64[1, ?] at, float[n] same) {
        y = Neg(x) at = NonZero(x) same = Identity(x)}""")
    session, kept = clika.InferenceSession(source), []
    for number, size in enumerate([200_000, 200_000, 3, 0, 300_000, 200_000], 1):
        x = np.full(size, number, "f")
        kept.append((x, session.run(["y", "at", "y", "same"], {"x": x})))
        session.run(["at"], {"x": x + 1})
        with pytest.raises(clika.InvalidArgument, match="not bound"):
            session.run(None, {})
    for x, (y, at, again, same) in kept:
        assert not np.shares_memory(y, again) and not np.shares_memory(x, same)
        for got, expected in ((y, -x), (at, np.arange(len(x))[None]), (again, -x), (same, x)):
            np.testing.assert_array_equal(got, expected, strict=True)


def test_results_outlive_later_runs_and_the_session():
    session = clika.InferenceSession(bytes(bytearray(NEGATE)))
    gc.collect()
    results = [session.run(None, {"x": [[number]]})[0] for number in range(3)]
    del session
    gc.collect()
    assert [result.item() for result in results] == [0, -1, -2]
    assert results[0].flags.owndata


def test_other_threads_go_on_during_a_run():
    session = clika.InferenceSession(model("g (float[n, n] x) => (float[n, n] y) {y = MatMul(x, x)}"), threads=1)
    x = np.ones((512, 512), "f")
    lines = []
    worker = threading.Thread(target=lambda: [session.run(None, {"x": x}) for _ in range(20)])
    worker.start()
    while worker.is_alive():
        if frame := sys._current_frames().get(worker.ident):
            lines.append(linecache.getline(frame.f_code.co_filename, frame.f_lineno))
        worker.join(0.001)
    assert any("self._run()" in line for line in lines)


def test_threads_share_a_session():
    session, peer = clika.InferenceSession(small_models.encoder(), threads=1), reference(small_models.encoder())
    feeds = [sentences(1 + number % 3, 1 + number % 17) for number in range(200)]
    with ThreadPoolExecutor(4) as pool:
        for feed, got in zip(feeds, pool.map(lambda feed: session.run(None, feed), feeds), strict=True):
            np.testing.assert_allclose(got[0], peer.run(None, feed)[0], atol=1e-4)


def test_a_forked_child_can_use_the_session():
    session = clika.InferenceSession(NEGATE, threads=2)
    x = np.ones((1000, 1000), "f")
    session.run(None, {"x": x})
    child = multiprocessing.get_context("fork").Process(
        target=lambda: np.testing.assert_array_equal(session.run(None, {"x": x})[0], -x), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_a_refusal_has_its_fields_and_leaves_the_session_usable():
    session = clika.InferenceSession(
        small_models.encoder(), dims={"batch_size": 2, "sequence_length": clika.Range(1, 4, 8)}
    )
    assert session.get_inputs()[0].shape == [2, "sequence_length"]
    assert session.get_inputs()[0].ranges == [(2, 2, 2), (1, 4, 8)]
    assert session.memory.bounded and session.memory.session_bytes > 0
    with pytest.raises(clika.OutOfProfile, match="extent 9 is outside 1..8") as refusal:
        session.run(None, sentences(2, 9))
    error = pickle.loads(pickle.dumps(refusal.value))
    assert (error.input, error.axis, error.extent, error.min, error.max) == ("input_ids", 1, 9, 1, 8)
    assert session.run(None, sentences(2, 8))[0].shape == (2, 8, 8)


def test_profiles_widen_the_domains_unless_they_are_strict():
    profiles = [{"x": [1, (1, 8, 8)]}, {"x": [(1, 4, 4), 1]}]
    square = {"x": np.ones((4, 8), "f")}
    assert clika.InferenceSession(NEGATE, profiles=profiles).run(None, square)[0].shape == (4, 8)
    with pytest.raises(clika.OutOfProfile):
        clika.InferenceSession(NEGATE, profiles=profiles, strict_profiles=True).run(None, square)
    free = clika.InferenceSession(NEGATE, profiles=[{"x": [None, 3]}])
    assert free.get_inputs()[0].ranges == [None, (3, 3, 3)]
    assert not free.memory.bounded and "x" in free.memory.unbounded_reason


def test_linked_state_is_kept_until_reset():
    session = clika.InferenceSession(small_models.recurrent(), links={"next_level": "level"})

    def level_after(feed):
        return session.run(["next_level"], {"samples": [[1, 2]], **feed})[0].item()

    assert [level_after({}), level_after({}), level_after({"level": [[10]]}), level_after({})] == [3, 6, 13, 16]
    session.reset()
    assert level_after({}) == 3


def test_a_decoder_keeps_and_truncates_its_caches():
    limits = clika.Decoder(past=(0, 4, 15), step=(1, 1, 4), max_total=16)
    session = clika.InferenceSession(small_models.decoder(), dims={"batch_size": 1}, decoder=limits)

    def next_token(tokens):
        logits, cache = session.run(None, {"input_ids": [tokens]})
        assert cache is None
        return int(logits[0, -1].argmax())

    tokens = [next_token([3, 1, 4])]
    while len(tokens) < 6:
        tokens.append(next_token(tokens[-1:]))
    assert tokens == small_models.greedy_tokens([3, 1, 4], 6)
    session.truncate(2)
    assert [next_token([7])] == small_models.greedy_tokens([3, 1, 7], 1)


def test_options_reach_the_library():
    session = clika.InferenceSession(NEGATE, threads=3, kernels="openblas", optimize=False)
    assert (session.threads, session.kernels) == (3, "openblas")


@pytest.mark.parametrize(
    ("source", "options", "kind", "fragment"),
    [
        ("absent.onnx", {}, clika.FileError, "absent.onnx"),
        (b"not a model", {}, clika.InvalidModel, "cannot load"),
        (model("g (float x) => (float y) {y = Nothing(x)}"), {}, clika.Unsupported, "Nothing"),
        (NEGATE, {"dims": {"row": 1}}, clika.InvalidSpecs, 'the nearest is "rows"'),
        (NEGATE, {"dims": {"rows": (1, 2)}}, clika.InvalidSpecs, "min, opt, max"),
        (NEGATE, {"dims": {"rows": 2**64 + 1}}, clika.InvalidSpecs, "min, opt, max"),
        (NEGATE, {"dims": {"rows": 999, "columns": 999}, "max_session_bytes": 999}, clika.OutOfMemory, "999"),
        (NEGATE, {"precision": "half"}, clika.InvalidArgument, "precision"),
        (NEGATE, {"providers": ["CUDAExecutionProvider"]}, clika.Unsupported, "only on the CPU"),
    ],
    ids=range(9),
)
def test_wrong_models_and_options_are_refused(source, options, kind, fragment):
    with pytest.raises(kind, match=fragment):
        clika.InferenceSession(source, **options)


@pytest.mark.parametrize(
    ("outputs", "change", "kind", "fragment"),
    [
        (["hidden"], {}, clika.InvalidArgument, 'no output "hidden"'),
        (None, {"input_id": [[1]]}, clika.InvalidArgument, 'the nearest is "input_ids"'),
        (None, {"input_ids": np.ones((1, 1), "i")}, clika.InvalidArgument, "the dtype is i32"),
        (None, {"input_ids": np.ones((1, 1), complex)}, clika.InvalidArgument, "complex128"),
        (None, {"input_ids": np.ones((1,) * 13, int)}, clika.InvalidArgument, "13 axes"),
        (None, {"input_ids": [1]}, clika.OutOfProfile, "rank"),
        (None, {"input_ids": [[99]]}, clika.InvalidInput, "Gather"),
    ],
)
def test_wrong_runs_are_refused(outputs, change, kind, fragment):
    with pytest.raises(kind, match=fragment):
        clika.InferenceSession(small_models.encoder()).run(outputs, {**sentences(1, 1), **change})


def test_an_input_is_not_remembered_from_the_run_before():
    session = clika.InferenceSession(small_models.encoder())
    session.run(None, sentences(1, 1))
    with pytest.raises(clika.InvalidArgument, match="attention_mask"):
        session.run(None, {"input_ids": [[1]]})


def test_the_manual_shows_what_its_code_prints(capsys, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    block, *_ = re.findall(r"```python\n(.*?)```", Path("docs/python.md").read_text(), re.DOTALL)
    exec(block, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*# (.*)", block)
