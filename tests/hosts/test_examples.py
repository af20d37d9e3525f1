"""The C examples, run as a user runs them."""

import json
import re
import subprocess

import numpy as np
import pytest
import small_models
from PIL import Image


@pytest.fixture
def run(examples, tmp_path):
    def run_example(name, model, *arguments, stdin=b"", status=0):
        if isinstance(model, bytes):
            (tmp_path / "model.onnx").write_bytes(model)
            model = tmp_path / "model.onnx"
        command = [examples / f"example-{name}", *map(str, [model, *arguments] if model else [])]
        result = subprocess.run(command, input=stdin, capture_output=True)
        assert result.returncode == status, result.stderr
        return (result.stderr if status else result.stdout).decode()

    return run_example


def test_trace_pools_what_the_mask_keeps(run):
    assert run("trace", None) == "while tracing: (0.600, 0.800)\ncompiled: (1.000, 0.000) (0.385, 0.923)\n"


def test_classify_scales_crops_and_ranks(run, tmp_path):
    blocks = np.random.default_rng(1).integers(0, 256, (4, 6, 3), np.uint8)
    Image.fromarray(blocks).resize((96, 64), Image.BICUBIC).save(tmp_path / "picture.jpg", quality=95, subsampling=0)
    middle = Image.open(tmp_path / "picture.jpg").resize((24, 16), Image.BILINEAR).crop((4, 0, 20, 16))
    picture = (np.asarray(middle) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    feed = {"picture": picture.transpose(2, 0, 1)[None].astype("f")}
    odds = np.exp(small_models.reference(small_models.classifier()).run(None, feed)[0][0])

    lines = re.findall(r"class (\d+): ([\d.]+)%", run("classify", small_models.classifier(), tmp_path / "picture.jpg"))
    best = np.argsort(-odds)[:5]
    assert [int(index) for index, _ in lines] == list(best)
    # Pillow rounds the scaled picture to bytes.
    np.testing.assert_allclose([float(share) for _, share in lines], 100 * odds[best] / odds.sum(), atol=1)
    assert "absent.jpg" in run("classify", small_models.classifier(), "absent.jpg", status=1)


def test_workers_answer_every_request_in_order(run, digits_model):
    strokes = np.zeros((16, 1, 8, 8), "f")
    strokes[np.arange(16), 0, :, np.arange(16) % 8] = 1
    digits = "".join(map(str, small_models.reference(digits_model).run(None, {"image": strokes})[0].argmax(1)))
    batches = [*range(20)] * 5
    replies = [json.loads(line) for line in run("workers", digits_model, *batches).splitlines()]
    refusal = {"refused": "image", "axis": 0, "min": 1, "max": 16}
    assert replies == [{"digits": digits[:n]} if 1 <= n <= 16 else {**refusal, "extent": n} for n in batches]
    assert "usage" in run("workers", digits_model, "many", status=2)


def test_stream_gives_what_one_run_over_the_whole_signal_does(run):
    signal = np.random.default_rng(2).normal(0, 0.1, (1, 500)).astype("f")
    feed = {"samples": signal, "level": np.zeros((1, 1), "f")}
    whole = small_models.reference(small_models.recurrent()).run(["scores"], feed)[0][0]
    printed = run("stream", small_models.recurrent(), "next_level", "level", stdin=signal.tobytes())
    np.testing.assert_allclose(np.array(printed.split(), float), whole[[159, 319, 479, 499]], atol=1e-5)
    assert "levle" in run("stream", small_models.recurrent(), "next_level", "levle", status=1)


def test_decoder_generates_what_a_run_without_caches_does(run):
    printed = run("decoder", small_models.decoder(), 12, 3, 1, 4)
    assert list(map(int, printed.split())) == small_models.greedy_tokens([3, 1, 4], 12)


def chat(run, *arguments, status=0):
    lines = run("chat", small_models.decoder(), *arguments, status=status).splitlines()
    return {int(line.split(":")[0]): list(map(int, line.split()[1:])) for line in lines}


def test_chat_gives_each_conversation_what_it_would_get_alone(run):
    prompt, turns = [3, 1, 4] * 30, [[1], [5, 9], [2, 6] * 50]
    lists = [",".join(map(str, tokens)) for tokens in [prompt, *turns]]
    expected = {index: small_models.greedy_tokens(prompt + turn, 6) for index, turn in enumerate(turns)}
    assert chat(run, "--temperature", 0, "--tokens", 6, *lists) == expected
    assert chat(run, "--top-p", 0, "--tokens", 6, *lists) == expected
    stop = expected[1][2]
    assert chat(run, "--temperature", 0, "--stop", stop, *lists)[1] == expected[1][: expected[1].index(stop) + 1]
    assert "session 1: " in run("chat", small_models.decoder(), "3", "1", "99", status=1)
    assert "usage" in run("chat", small_models.decoder(), "--top-p", 2, "3", "1", status=2)


def test_chat_samples_from_the_nucleus(run):
    odds = np.exp(small_models.next_logits([3, 1]) / 2)
    order = np.argsort(-odds)
    nucleus = order[: np.searchsorted(np.cumsum(odds[order]) / odds.sum(), 0.6) + 1]
    flags = ["--temperature", 2, "--top-p", 0.6, "--tokens", 1]
    drawn = [reply[0] for seed in range(20) for reply in chat(run, *flags, "--seed", seed, 3, *[1] * 32).values()]
    assert set(drawn) == set(nucleus) and len(nucleus) > 2
    shares = np.bincount(drawn, minlength=odds.size)[nucleus] / len(drawn)
    np.testing.assert_allclose(shares, odds[nucleus] / odds[nucleus].sum(), atol=0.05)


def test_beam_finds_what_a_search_without_caches_does(run):
    lines = [line.split(":") for line in run("beam", small_models.decoder(), 4, 7, 3, 1, 4).splitlines()]
    expected = small_models.beam_search([3, 1, 4], 4, 7)
    assert [list(map(int, tokens.split())) for _, tokens in lines] == [tokens for _, tokens in expected]
    np.testing.assert_allclose([float(score) for score, _ in lines], [score for score, _ in expected], atol=1e-3)
