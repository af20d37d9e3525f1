"""Fetches, exports and derives model files, each once."""

import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import onnx
from huggingface_hub import hf_hub_download


def hub_file(repository: str, name: str) -> Path:
    return Path(hf_hub_download(repository, name))


@dataclass(frozen=True)
class Cache:
    folder: Path

    def made(self, name: str, make: Callable[[Path], object]) -> Path:
        """An interrupted make leaves nothing under the name."""
        path = self.folder / name
        if not path.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
                make(Path(scratch, name))
                Path(scratch, name).rename(path)
        return path

    def wheel_file(self, requirement: str, member: str) -> Path:
        def extract(path: Path) -> None:
            download = ["download", "--quiet", "--no-deps", "--only-binary=:all:", "--dest", str(path.parent)]
            subprocess.run([sys.executable, "-m", "pip", *download, requirement], check=True)
            with zipfile.ZipFile(next(path.parent.glob("*.whl"))) as wheel:
                path.write_bytes(wheel.read(member))

        return self.made(Path(member).name, extract)

    def export(self, recipe: str, repository: str, exporter: str) -> Path:
        command = [sys.executable, str(Path(__file__).with_name("exports.py")), recipe, repository, exporter]
        return self.made(
            f"{Path(repository).name}-{recipe}-{exporter}.onnx",
            lambda path: subprocess.run([*command, str(path)], check=True, stdout=sys.stderr),
        )

    def four_bit(self, source: Path) -> Path:
        """With MatMulNBits for each MatMul by weights, as ONNX Runtime's quantizer makes it."""

        def quantize(path: Path) -> None:
            from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

            quantizer = MatMulNBitsQuantizer(onnx.load(source), block_size=32, is_symmetric=True)
            quantizer.process()
            onnx.save(quantizer.model.model, path)

        return self.made(f"{source.stem}-q4.onnx", quantize)

    def exposing(self, source: Path, name: str, values: list[str]) -> Path:
        """With these inner f32 values as further outputs."""

        def expose(path: Path) -> None:
            model = onnx.load(source)
            model.graph.output.extend(
                onnx.helper.make_tensor_value_info(v, onnx.TensorProto.FLOAT, None) for v in values
            )
            onnx.save(model, path)

        return self.made(name, expose)

    def cut_at(self, source: Path, name: str, value: str) -> Path:
        """With this inner f32 value as a further input, in place of the node that computes it."""

        def cut(path: Path) -> None:
            model = onnx.load(source)
            model.graph.node.remove(next(node for node in model.graph.node if value in node.output))
            model.graph.input.append(onnx.helper.make_tensor_value_info(value, onnx.TensorProto.FLOAT, None))
            onnx.save(model, path)

        return self.made(name, cut)
