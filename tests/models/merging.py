"""Joins a decoder's first step and its later steps under one If, in the layout of Hugging Face's merged exports."""

import hashlib

import numpy as np
import onnx
from onnx import helper, numpy_helper

Weights = dict[str, onnx.TensorProto]


def branch(graph: onnx.GraphProto, name: str, outputs: list[onnx.ValueInfoProto], weights: Weights) -> onnx.GraphProto:
    """Moves the graph's initializers to weights, named by content so that the branches share them."""
    names = {"": ""} | {port.name: port.name for port in graph.input}
    for tensor in graph.initializer:
        array = numpy_helper.to_array(tensor)
        digest = hashlib.sha256(f"{array.dtype}{array.shape}".encode() + array.tobytes()).hexdigest()
        names[tensor.name] = shared = f"weight_{digest[:16]}"
        weights[shared] = numpy_helper.from_array(array, shared)

    nodes = list(graph.node)
    produced = {port.name for port in graph.output}
    for port in outputs:
        if port.name not in produced:  # later steps give empty cross-attention caches
            _, heads, _, width = (dim.dim_value for dim in port.type.tensor_type.shape.dim)
            empty = numpy_helper.from_array(np.zeros((0, heads, 1, width), np.float32))
            nodes.append(helper.make_node("Constant", [], [port.name], port.name, value=empty))
    for node in nodes:
        node.name = f"{name}/{node.name}"
        node.input[:] = [names.get(value, f"{name}/{value}") for value in node.input]
        node.output[:] = [names.get(value, f"{name}/{value}") for value in node.output]
    results = [helper.make_tensor_value_info(f"{name}/{port.name}", onnx.TensorProto.FLOAT, None) for port in outputs]
    return helper.make_graph(nodes, name, [], results)


def merge_decoders(first: onnx.ModelProto, later: onnx.ModelProto) -> onnx.ModelProto:
    outputs = list(first.graph.output)
    inputs = {port.name: port for port in (*first.graph.input, *later.graph.input)}
    switch = helper.make_tensor_value_info("use_cache_branch", onnx.TensorProto.BOOL, [1])
    weights: Weights = {}
    choice = helper.make_node(
        "If",
        [switch.name],
        [port.name for port in outputs],
        "step",
        then_branch=branch(later.graph, "later", outputs, weights),
        else_branch=branch(first.graph, "first", outputs, weights),
    )
    graph = helper.make_graph([choice], "merged", [*inputs.values(), switch], outputs, list(weights.values()))
    return helper.make_model(graph, opset_imports=first.opset_import, ir_version=first.ir_version)
