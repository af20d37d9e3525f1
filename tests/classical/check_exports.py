"""Runs exports of classical models in clika, beside the libraries that trained them and ONNX Runtime.

clika must agree with the library. Where the export itself differs from the library, it must agree with ONNX Runtime.
"""

import sys

import clika
import numpy as np
import onnxruntime
from estimators import CASES


def dense(output):
    """A list of dicts as its matrix."""
    return np.array([list(row.values()) for row in output]) if isinstance(output, list) else np.asarray(output)


def agree(got, expected):
    got, expected = dense(got).ravel(), dense(expected).ravel()
    if got.size != expected.size:
        return False
    if got.dtype.kind != "f":
        return bool((got == expected).all())
    return np.allclose(got, expected, rtol=1e-4, atol=1e-4, equal_nan=True)


def all_agree(got, expected):
    return all(map(agree, got, expected))


def form(output):
    return [list(row) for row in output] if isinstance(output, list) else (output.dtype, output.shape)


def check_against_peer(case, session, ours):
    """Returns ONNX Runtime's outputs, which must have the same form, or None if it cannot run the model."""
    try:
        peer = onnxruntime.InferenceSession(case.model)
        theirs = peer.run(None, case.feeds)
    except Exception:
        return None
    for ports in ("get_inputs", "get_outputs"):
        assert [port.type for port in getattr(session, ports)()] == [port.type for port in getattr(peer, ports)()]
    assert list(map(form, ours)) == list(map(form, theirs)), "the outputs' forms differ from ONNX Runtime's"
    return theirs


def check(case):
    session = clika.InferenceSession(case.model, threads=2)
    ours = session.run(None, case.feeds)
    plain = clika.InferenceSession(case.model, threads=1, optimize=False).run(None, case.feeds)
    assert all_agree(ours, plain), "optimization changes the outputs"
    theirs = check_against_peer(case, session, ours)
    like_library, like_peer = all_agree(ours, case.expected), theirs is not None and all_agree(ours, theirs)
    assert like_library or like_peer, "it agrees with neither"
    if like_library and like_peer:
        return "agrees with both"
    if like_peer:
        return "agrees with ONNX Runtime; the export differs from its library"
    assert theirs is None or not all_agree(theirs, case.expected), "only ONNX Runtime's further outputs differ"
    return "agrees with its library; ONNX Runtime " + ("cannot run it" if theirs is None else "does not")


def main():
    onnxruntime.set_default_logger_severity(4)
    names = [name for name in CASES if any(part in name for part in sys.argv[1:] or [""])]
    failures = 0
    for name in names:
        try:
            verdict = check(CASES[name]())
        except Exception as error:
            verdict = f"FAILED: {type(error).__name__}: {str(error)[:300]}"
            failures += 1
        print(f"{name:28}{verdict}", flush=True)
    print(f"{len(names) - failures} of {len(names)} pass")
    return failures > 0


if __name__ == "__main__":
    sys.exit(main())
