"""Writes the installed onnx package's node cases as folders, in the layout that its releases up to 1.21 shipped."""

import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

WRITERS = {
    "tensor_type": lambda value: numpy_helper.from_array(np.asarray(value)),
    "sequence_type": numpy_helper.from_list,
    "optional_type": numpy_helper.from_optional,
    "map_type": numpy_helper.from_dict,
}


def write_values(folder, side, values, ports):
    for index, (value, port) in enumerate(zip(values, ports, strict=False)):
        proto = value if isinstance(value, onnx.TensorProto) else WRITERS[port.type.WhichOneof("value")](value)
        (folder / f"{side}_{index}.pb").write_bytes(proto.SerializeToString())


def main():
    # Some cases overflow on purpose.
    warnings.simplefilter("ignore")
    for case in collect_testcases(None):
        folder = Path(sys.argv[1], case.name)
        for index, (inputs, outputs) in enumerate(case.data_sets):
            data = folder / f"test_data_set_{index}"
            data.mkdir(parents=True, exist_ok=True)
            write_values(data, "input", inputs, case.model.graph.input)
            write_values(data, "output", outputs, case.model.graph.output)
        onnx.save(case.model, folder / "model.onnx")


if __name__ == "__main__":
    main()
