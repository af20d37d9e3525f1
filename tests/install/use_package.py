"""use_package.py DIGITS_MODEL: tries the installed package, with nothing beside it but what it depends on."""

import importlib.resources
import subprocess
import sys
from pathlib import Path

import clika
import numpy as np


def field(number, *parts):
    """Of a protobuf message, up to 127 bytes: the package onnx is not here."""
    contents = b"".join(parts)
    return bytes([number << 3 | 2, len(contents)]) + contents


def f64_square():
    f64 = field(2, field(1, b"\x08\x0b"))
    node = field(1, field(1, b"x"), field(1, b"x"), field(2, b"y"), field(4, b"MatMul"))
    graph = field(7, node, field(11, field(1, b"x"), f64), field(12, field(1, b"y"), f64))
    return b"\x08\x08" + graph + field(8, b"\x10\x11")


x = np.random.default_rng(0).random((99, 99))
np.testing.assert_allclose(clika.InferenceSession(f64_square()).run(None, {"x": x})[0], x @ x, rtol=1e-12)

model = sys.argv[1]
feed = {"image": np.random.default_rng(0).random((2, 1, 8, 8), "f")}
(tuned,) = clika.InferenceSession(model, dims={"batch": (1, 1, 16)}).run(None, feed)
(on_openblas,) = clika.InferenceSession(model, kernels="openblas").run(None, feed)
assert tuned.shape == (2, 10)
np.testing.assert_allclose(on_openblas, tuned, atol=1e-5)
assert (importlib.resources.files(clika) / "py.typed").is_file()

mapped = Path("/proc/self/maps").read_text()
assert "libscipy_openblas.so" in mapped and "clika/libprotobuf-c" in mapped


def tool(name, *arguments):
    return subprocess.check_output([Path(sys.executable).with_name(name), *arguments], text=True)


assert "probabilities" in tool("clika-inspect", model)
assert "p50" in tool("clika-bench", model, "--dim", "batch=1", "--runs", "9", "--kernels", "openblas")
Path("square.onnx").write_bytes(f64_square())
np.save("input_0.npy", x)
np.save("output_0.npy", x @ x)
tool("clika-run", "square.onnx", "--input-dir", ".", "--expect-dir", ".", "--rtol", "1e-12")
