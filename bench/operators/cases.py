"""Reads cases.txt, whose first lines describe it."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

Array = NDArray[Any]

DTYPES = {
    "f16": np.float16,
    "f32": np.float32,
    "f64": np.float64,
    "i8": np.int8,
    "u8": np.uint8,
    "i32": np.int32,
    "i64": np.int64,
    "bool": np.bool_,
}
OPERAND = re.compile(r"(\w+): (\w+)\[([\d,]*)\](?: (\S+)\.\.(\S+)| = (\S+))?")


@dataclass(frozen=True)
class Case:
    name: str
    operands: str
    nodes: str

    def build(self) -> tuple[bytes, dict[str, Array]]:
        """The model and its inputs."""
        random = np.random.default_rng(1)
        header = '<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]>'
        model = onnx.parser.parse_model(f"{header} g () => () {{{self.nodes}}}")
        feeds = {}
        for name, dtype, extents, low, high, listed in OPERAND.findall(self.operands):
            shape = [int(extent) for extent in extents.split(",") if extent]
            if listed:
                numbers: Array = np.resize([float(number) for number in listed.split(",")], shape)
            elif dtype == "bool":
                numbers = random.integers(2, size=shape)
            else:
                numbers = random.uniform(float(low or -1), float(high or 1), shape)
            array: Array = np.asarray(numbers).astype(DTYPES[dtype])
            if listed or name[0].isupper():
                model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
            else:
                code = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
                model.graph.input.append(onnx.helper.make_tensor_value_info(name, code, shape))
                feeds[name] = array
        model.graph.output.add().name = "y"
        return model.SerializeToString(), feeds


def read_cases() -> list[Case]:
    lines = Path(__file__).with_name("cases.txt").read_text().splitlines()
    return [Case(*(part.strip() for part in line.split("|"))) for line in lines if line and not line.startswith("#")]
