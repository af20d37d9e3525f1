"""What a model says about itself."""

from dataclasses import dataclass

from . import _native
from ._native import Handle, decode, library

_NO_VERSION = 2**63 - 1


@dataclass(frozen=True)
class ModelMetadata:
    """As ONNX Runtime gives it."""

    producer_name: str
    domain: str
    description: str
    graph_name: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


def read(model: Handle) -> ModelMetadata:
    about = library.clika_model_description(model).contents
    entries = _native.items(library.clika_model_metadata, model)
    return ModelMetadata(
        producer_name=decode(about.producer_name),
        domain=decode(about.domain),
        description=decode(about.doc_string),
        graph_name=decode(about.graph_name),
        graph_description=decode(about.graph_doc_string),
        version=about.model_version if about.has_model_version else _NO_VERSION,
        custom_metadata_map={decode(entry.key): decode(entry.value) for entry in entries},
    )
