"""The Ray Data example, on a Ray of its own. tools/dev/check-ray runs this; plain pytest does not collect it."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import clika
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import small_models
from tokenizers import Tokenizer, models, pre_tokenizers

EXAMPLE = Path(__file__).parents[2] / "tools/examples/ray_data/embed.py"
MAX_TOKENS = 12


def run_example(folder):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Ray must have no network but loopback"
    environment = {
        **os.environ,
        "PYTHONPATH": str(Path(clika.__file__).parents[1]),
        "RAY_ADDRESS": "local",
        "RAY_USAGE_STATS_ENABLED": "0",
        # Despite its name, this is what makes Ray take 127.0.0.1 as its address without looking for a route.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    paths = [folder / name for name in ("model.onnx", "tokenizer.json", "rows.parquet", "out")]
    command = [sys.executable, EXAMPLE, *paths, "--batch", "8", "--budget", "40", "--max-tokens", str(MAX_TOKENS)]
    return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True, timeout=600).stdout


def embedding(session, ids):
    feed = {"input_ids": np.array([ids]), "attention_mask": np.ones((1, len(ids)), np.int64)}
    mean = session.run(None, feed)[0][0].mean(axis=0)
    return mean / np.linalg.norm(mean)


def test_each_row_is_embedded_or_refused(tmp_path):
    random = np.random.default_rng(3)
    rows = [random.integers(0, small_models.VOCABULARY, random.integers(0, 16)).tolist() for _ in range(3000)]
    texts = [" ".join(f"w{token}" for token in row) for row in rows]
    pq.write_table(pa.table({"id": range(len(rows)), "text": texts}), tmp_path / "rows.parquet", row_group_size=500)
    tokenizer = Tokenizer(models.WordLevel({f"w{token}": token for token in range(small_models.VOCABULARY)}, "w0"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    (tmp_path / "model.onnx").write_bytes(small_models.encoder())

    assert "each actor reserves" in run_example(tmp_path)

    embedded = pq.read_table(tmp_path / "out/outcome=embedded").to_pylist()
    refused = pq.read_table(tmp_path / "out/outcome=refused").to_pylist()
    admitted = [index for index, row in enumerate(rows) if 1 <= len(row) <= MAX_TOKENS]
    assert sorted(row["id"] for row in embedded) == admitted
    assert sorted(row["id"] for row in embedded + refused) == list(range(len(rows)))
    peer = small_models.reference(small_models.encoder())
    for row in embedded:
        np.testing.assert_allclose(row["embedding"], embedding(peer, rows[row["id"]]), atol=1e-5)
    for row in refused:
        assert f"extent {len(rows[row['id']])} is outside 1..{MAX_TOKENS}" in row["reason"]
