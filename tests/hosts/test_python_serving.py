"""Forks, runs together, state that moves, pools and the cache folder, from Python."""

import multiprocessing
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import clika
import numpy as np
import pytest
import small_models


def open_decoder(**options):
    decoder = clika.Decoder(past=(0, 8, 31), step=(1, 1, 8), max_total=32)
    return clika.InferenceSession(small_models.decoder(), dims={"batch_size": (1, 1, 4)}, decoder=decoder, **options)


def assert_logits(result, tokens):
    np.testing.assert_allclose(result[0][0, -1], small_models.next_logits(tokens), atol=1e-4)


def thread_count():
    return len(os.listdir("/proc/self/task"))


def test_forks_share_a_prompt_and_fail_apart():
    shared = open_decoder()
    shared.run(None, {"input_ids": [[3, 1, 4]]})
    forks = [shared.fork() for _ in range(5)]
    turns = [[1], [99], [5, 9], [1] * 9, [98]]
    results = clika.run_together(forks, ["logits"], [{"input_ids": [turn]} for turn in turns])
    assert_logits(results[0], [3, 1, 4, 1])
    assert_logits(results[2], [3, 1, 4, 5, 9])
    assert isinstance(results[1], clika.InvalidInput) and "99" in str(results[1]) and "98" in str(results[4])
    assert isinstance(results[3], clika.OutOfProfile) and (results[3].input, results[3].extent) == ("input_ids", 9)

    forks[0].copy_state(forks[2])
    forks[0].trim()
    results = clika.run_together([shared, *forks[:2]], None, [{"input_ids": [[2]]}] * 3)
    for result, tokens in zip(results, [[3, 1, 4, 2], [3, 1, 4, 5, 9, 2], [3, 1, 4, 2]], strict=True):
        assert_logits(result, tokens)


def test_the_manual_serves_first_replies():
    manual = (Path(__file__).parents[2] / "docs/python.md").read_text()
    names = {"clika": clika}
    exec(re.search(r"## Serving\n.*?```python\n(.*?)```", manual, re.DOTALL)[1], names)
    replies = names["first_replies"](small_models.decoder(), [3, 1], [[4], [99]])
    assert replies == [*small_models.greedy_tokens([3, 1, 4], 1), None]


def rounded_to_i8(heads):
    scales = np.abs(heads).max(-1, keepdims=True) / 127
    scales = (scales.view(np.uint32) >> 8 << 8).view(np.float32)  # a scale keeps 16 bits
    return np.round(heads / scales) * scales


@pytest.mark.parametrize(("kv_dtype", "rounded"), [("f16", np.float16), ("i8", rounded_to_i8)])
def test_narrow_caches_are_rounded_and_keep_their_declared_type(kv_dtype, rounded):
    sessions = [open_decoder(), open_decoder(kv_dtype=kv_dtype)]
    for session in sessions:
        session.run(None, {"input_ids": [[3, 1, 4]]})
    exact, narrow = (session.read_state()["past_0"] for session in sessions)
    assert narrow.dtype == np.float32
    np.testing.assert_allclose(narrow, rounded(exact), rtol=1e-6)


def test_another_type_of_cache_is_refused():
    with pytest.raises(clika.InvalidArgument, match="kv_dtype is 'bf16'"):
        open_decoder(kv_dtype="bf16")


def test_a_wrong_list_runs_nothing():
    session, feed = open_decoder(), {"input_ids": [[1]]}
    for sessions, reason in [([session] * 2, "twice"), ([session, open_decoder()], "forks"), ([session], "2 feeds")]:
        with pytest.raises(clika.InvalidArgument, match=reason):
            clika.run_together(sessions, None, [feed] * 2)
    with pytest.raises(clika.InvalidArgument, match="one graph"):
        session.copy_state(open_decoder())
    assert clika.run_together([], None, []) == []
    assert session.read_state()["past_0"].size == 0


def test_a_session_without_state_runs_together_with_itself():
    session = clika.InferenceSession(small_models.encoder())
    feeds = [{"input_ids": np.arange(n)[None], "attention_mask": np.ones((1, n), int)} for n in (3, 1, 7)]
    for result, feed in zip(clika.run_together([session] * 3, None, feeds), feeds, strict=True):
        np.testing.assert_array_equal(result[0], session.run(None, feed)[0])
        session.trim()


def test_threads_that_list_sessions_in_any_order_do_not_wait_for_each_other():
    first = open_decoder(threads=1)
    pair = [first, first.fork()]

    def step_both(sessions):
        for _ in range(10):
            clika.run_together(sessions, None, [{"input_ids": [[1]]}] * 2)

    with ThreadPoolExecutor(2) as callers:
        list(callers.map(step_both, [pair, pair[::-1]], timeout=60))
    assert [session.read_state()["past_0"].shape[2] for session in pair] == [20, 20]


def test_state_is_reordered_saved_and_restored():
    session, restored = open_decoder(), open_decoder()
    session.run(None, {"input_ids": [[1, 2], [3, 4]]})
    before = session.read_state()["past_0"]
    session.reorder(np.array([1, 1, 0]))
    np.testing.assert_array_equal(session.read_state()["past_0"], before[[1, 1, 0]])
    with pytest.raises(clika.OutOfProfile) as refusal:
        session.reorder([0] * 5)
    assert (refusal.value.input, refusal.value.max) == ("past_0", 4)
    for rows in ([3], [2**64]):
        with pytest.raises(clika.InvalidArgument):
            session.reorder(rows)

    restored.load_state(session.read_state())
    for wrong in ({}, {"past_0": before.astype("d")}):
        with pytest.raises(clika.InvalidArgument, match="past_0"):
            restored.load_state(wrong)
    assert_logits(restored.run(None, {"input_ids": [[5], [6], [7]]}), [3, 4, 5])


def test_forks_start_no_threads_in_a_pool_and_a_child_gets_its_own():
    session = open_decoder(threads=3, pool=clika.ThreadPool(3))
    before = set(os.listdir("/proc/self/task"))
    forks = [session.fork() for _ in range(4)]
    assert set(os.listdir("/proc/self/task")) <= before

    def run_in_child():
        alone = thread_count()
        for result in clika.run_together(forks, None, [{"input_ids": [[7]]}] * 4):
            np.testing.assert_allclose(result[0][0, -1], expected, atol=1e-4)
        assert thread_count() == alone + 2

    expected = small_models.next_logits([7])
    child = multiprocessing.get_context("fork").Process(target=run_in_child, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_a_cache_folder_is_filled_and_mapped(tmp_path):
    for _ in range(2):
        session = open_decoder(cache_dir=tmp_path / "cache")
        assert_logits(session.run(None, {"input_ids": [[3, 1]]}), [3, 1])
    entries = list((tmp_path / "cache").iterdir())
    assert len(entries) == (session.kernels != "openblas")
    with open("/proc/self/maps") as mappings:
        assert all(str(entry) in mappings.read() for entry in entries)
