from clika._binding import IOBinding
from clika._session import InferenceSession
from clika._values import OrtValue

__all__ = ["IOBinding", "InferenceSession", "OrtValue"]
