"""Walks the schemas that onnx and ONNX Runtime publish, in every version.

clika refuses an attribute that it neither reads nor lists as harmless, before it looks at anything else in the node.
So a node need not be valid to show whether its attributes are known.
"""

import re
from collections import namedtuple
from itertools import groupby

import clika
import onnx
import pytest
from onnx import AttributeProto, TensorProto, helper
from onnxruntime.capi._pybind_state import get_all_operator_schema

Form = namedtuple("Form", "domain name opset attributes input_count is_standard")

ONE = helper.make_tensor("one", TensorProto.FLOAT, [1], [1])
TENSOR = helper.make_tensor_type_proto(TensorProto.FLOAT, [1])
MAP = helper.make_map_type_proto(TensorProto.INT64, TENSOR)
SAMPLES = {
    AttributeProto.FLOAT: 1.0,
    AttributeProto.INT: 1,
    AttributeProto.STRING: "text",
    AttributeProto.TENSOR: ONE,
    AttributeProto.GRAPH: helper.make_graph([], "body", [], []),
    AttributeProto.FLOATS: [1.0],
    AttributeProto.INTS: [1],
    AttributeProto.STRINGS: ["text"],
    AttributeProto.SPARSE_TENSOR: helper.make_sparse_tensor(
        ONE, helper.make_tensor("at", TensorProto.INT64, [1], [0]), [1]
    ),
    AttributeProto.TYPE_PROTO: TENSOR,
}


def form_of(schema, opset):
    kinds = {name: int(attribute.type) for name, attribute in schema.attributes.items()}
    return Form(schema.domain, schema.name, opset, kinds, schema.min_input, isinstance(schema, onnx.defs.OpSchema))


def onnx_forms():
    """Each version of each operator, in the first and the last opset that has it."""
    schemas = sorted(onnx.defs.get_all_schemas_with_history(), key=lambda s: (s.domain, s.name, s.since_version))
    newest = {domain: max(s.since_version for s in group) for domain, group in groupby(schemas, lambda s: s.domain)}
    for (domain, _), group in groupby(schemas, lambda s: (s.domain, s.name)):
        versions = list(group)
        ends = [later.since_version - 1 for later in versions[1:]] + [newest[domain]]
        for schema, end in zip(versions, ends, strict=True):
            yield from (form_of(schema, opset) for opset in {schema.since_version, end})


def contributed_forms():
    """Those of com.microsoft, and what ONNX Runtime adds to the default domain."""
    for schema in get_all_operator_schema():
        if schema.domain == "com.microsoft" or (schema.domain == "" and not onnx.defs.has(schema.name)):
            yield form_of(schema, schema.since_version)


def refusal(form, attributes):
    """Why a node with these attributes is not supported; "" if it is, or has another fault."""
    node = helper.make_node(form.name, ["x"] * form.input_count, ["y"], "the node", domain=form.domain, **attributes)
    source = MAP if form.name in ("CastMap", "DictVectorizer") else TENSOR
    graph = helper.make_graph([node], "g", [helper.make_value_info("x", source)], [onnx.ValueInfoProto(name="y")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid(form.domain, form.opset)])
    try:
        clika.InferenceSession(model.SerializeToString())
    except clika.Unsupported as error:
        return str(error)
    except clika.Error:
        pass
    return ""


def unknown_attribute(message):
    found = re.search(r'the node.*attribute "(\w+)" is not supported$', message)
    return found and found[1]


@pytest.fixture(scope="module")
def answers():
    """Each form, with what clika says to an invented attribute."""
    return [(form, refusal(form, {"invented": 1})) for form in [*onnx_forms(), *contributed_forms()]]


@pytest.fixture(scope="module")
def supported(answers):
    return [(form, message) for form, message in answers if "unsupported operator" not in message]


def test_of_onnx_only_training_and_image_decoding_are_missing(answers, supported):
    missing = {form.name for form, message in answers if "unsupported operator" in message and form.is_standard}
    assert missing == {"Adagrad", "Adam", "Gradient", "Momentum", "ImageDecoder"}
    assert sum(form.domain == "com.microsoft" for form, _ in supported) > 30


def test_every_operator_refuses_an_attribute_that_it_does_not_know(supported):
    faults = [f"{form.name} {form.opset}: {text}" for form, text in supported if unknown_attribute(text) != "invented"]
    assert not faults, "\n".join(faults)


def attribute_sets(form):
    """Whether one is read must not depend on the others, or on their values."""
    samples = {name: SAMPLES[kind] for name, kind in form.attributes.items()}
    yield from ({name: value} for name, value in samples.items())
    if len(samples) > 1:
        yield samples
        yield samples | {name: 0 for name, kind in form.attributes.items() if kind == AttributeProto.INT}


def test_every_published_attribute_is_read_or_listed(supported):
    faults = {
        f"{form.name} {form.opset}: {name}"
        for form, _ in supported
        for attributes in attribute_sets(form)
        if (name := unknown_attribute(refusal(form, attributes)))
    }
    assert not faults, "\n".join(sorted(faults))
