"""The modules that clients of ONNX Runtime import from.

Once clika stands in sys.modules as onnxruntime, Python loads them again under that name. So they define nothing, and
import from clika by its own name.
"""

from clika.capi import _pybind_state, onnxruntime_inference_collection, onnxruntime_pybind11_state

__all__ = ["_pybind_state", "onnxruntime_inference_collection", "onnxruntime_pybind11_state"]
