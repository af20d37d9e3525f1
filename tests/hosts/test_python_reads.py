"""Reads and limits in the Python package, with ONNX Runtime's whole outputs as their reference."""

import clika
import numpy as np
import pytest
import small_models
from small_models import model, reference

DIMS = {"batch_size": (1, 2, 8), "sequence_length": (1, 4, 16)}
FEED = {"input_ids": np.arange(6).reshape(2, 3), "attention_mask": np.array([[1, 1, 0], [0, 1, 1]])}
HIDDEN = "last_hidden_state"


@pytest.mark.parametrize(
    ("read", "select"),
    [
        (HIDDEN, lambda whole: whole),
        (clika.Read(HIDDEN, axis=1, index=-1), lambda whole: whole[:, -1:]),
        (clika.Read(HIDDEN, axis=0, index=0), lambda whole: whole[:1]),
        (clika.Read(HIDDEN, mask="attention_mask"), lambda whole: whole * FEED["attention_mask"][..., None]),
        (clika.Read(HIDDEN, 2, 7, "attention_mask"), lambda whole: whole[..., 7:] * FEED["attention_mask"][..., None]),
    ],
)
def test_a_read_gives_its_part_of_the_output(read, select):
    (whole,) = reference(small_models.encoder()).run(None, FEED)
    (got,) = clika.InferenceSession(small_models.encoder(), reads=[read]).run(None, FEED)
    np.testing.assert_allclose(got, select(whole).astype("f"), atol=1e-5, strict=True)


def test_an_unread_output_is_none_and_cannot_be_asked_for():
    source = model("""g (float[n] x) => (float[n] a, float[n] b, seq(float) c) {
        a = Neg(x) b = Abs(x) c = SequenceConstruct(x)}""")
    session = clika.InferenceSession(source, reads=["a"])
    assert [output.unread for output in session.get_outputs()] == [False, True, True]
    for x in ([], [1]):
        a, *others = session.run(None, {"x": x})
        assert (a.tolist(), others) == ([-each for each in x], [None, None])
    with pytest.raises(clika.InvalidArgument, match='output "b" is not among the reads'):
        session.run(["b"], {"x": [1]})


def test_a_limit_lowers_the_bound_and_refuses_what_is_beyond_it():
    limited = clika.InferenceSession(small_models.encoder(), dims=DIMS, limits={tuple(DIMS): 16})
    assert limited.memory.session_bytes < clika.InferenceSession(small_models.encoder(), dims=DIMS).memory.session_bytes
    assert limited.run(None, dict.fromkeys(FEED, np.ones((8, 2), int)))[0].shape == (8, 2, 8)
    with pytest.raises(clika.OutOfProfile, match="batch_size") as refusal:
        limited.run(None, dict.fromkeys(FEED, np.ones((3, 6), int)))
    assert (refusal.value.extent, refusal.value.max) == (18, 16)


@pytest.mark.parametrize(
    ("keywords", "fragment"),
    [
        ({"reads": ["last_hidden"]}, "last_hidden_state"),
        ({"reads": HIDDEN}, "a list"),
        ({"reads": {HIDDEN: "attention_mask"}}, "a list"),
        ({"reads": [clika.Read(HIDDEN, axis=1)]}, "both an axis and an index"),
        ({"reads": [clika.Read(HIDDEN, 2**32, 0)]}, "too large"),
        ({"limits": {tuple(DIMS): 2**64 + 16}}, "too large"),
        ({"limits": {"batch_size*sequence_length": 16}}, "a tuple"),
    ],
)
def test_wrong_reads_and_limits_are_refused(keywords, fragment):
    with pytest.raises(clika.InvalidSpecs, match=fragment):
        clika.InferenceSession(small_models.encoder(), dims=DIMS, **keywords)
