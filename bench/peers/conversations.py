"""clika and llama.cpp behind one interface: conversations that take tokens in step, and give logits."""

import ctypes
import os
import weakref
from ctypes import c_bool, c_char_p, c_int, c_void_p
from pathlib import Path
from typing import Any, Protocol

import clika
import numpy as np
from workloads import Array

CAPACITY = 512  # tokens in a conversation
STEP = 256  # the most in one call


class Conversations(Protocol):
    def feed(self, tokens: Array, past: int) -> list[Array]:
        """Appends a row of tokens to each conversation, which holds `past`. Returns each one's rows of logits."""

    def truncate(self, tokens: int) -> None: ...


class ClikaConversations:
    def __init__(self, sessions: list[clika.InferenceSession]) -> None:
        self._sessions = sessions

    def feed(self, tokens: Array, past: int) -> list[Array]:
        total = past + tokens.shape[1]
        shared = {"attention_mask": np.ones((1, total), np.int64), "position_ids": np.arange(past, total)[None]}
        feeds = [shared | {"input_ids": row[None]} for row in tokens]
        logits = []
        for outputs in clika.run_together(self._sessions, ["logits"], feeds):
            if isinstance(outputs, Exception):
                raise outputs
            logits.append(outputs[0][0])
        return logits

    def truncate(self, tokens: int) -> None:
        for session in self._sessions:
            session.truncate(tokens)


class ClikaModel:
    def __init__(self, path: Path, threads: int, every_position: bool, **options: Any) -> None:
        self._session = clika.InferenceSession(
            path,
            dims={"batch_size": 1},
            decoder=clika.Decoder(past=(0, STEP, CAPACITY - 1), step=(1, 1, STEP), max_total=CAPACITY),
            reads=[] if every_position else [clika.Read("logits", axis=1, index=-1)],
            threads=threads,
            **options,
        )

    def open(self, count: int) -> Conversations:
        return ClikaConversations([self._session.fork() for _ in range(count)])


def load_llama_cpp(path: Path) -> ctypes.CDLL:
    """The library that llama_cpp/peer.c is built into."""
    peer = ctypes.CDLL(str(path))
    signatures: dict[str, tuple[Any, ...]] = {
        "peer_start": (c_char_p,),
        "peer_quantize": (c_bool, c_char_p, c_char_p, c_int),
        "peer_load": (c_void_p, c_char_p),
        "peer_vocabulary": (c_int, c_void_p),
        "peer_open": (c_void_p, c_void_p, c_int, c_int, c_int),
        "peer_truncate": (c_bool, c_void_p, c_int),
        "peer_feed": (c_bool, c_void_p, c_void_p, c_int, c_int, c_int, c_void_p),
        "peer_close": (None, c_void_p),
        "peer_unload": (None, c_void_p),
    }
    for name, (result, *arguments) in signatures.items():
        function = getattr(peer, name)
        function.restype, function.argtypes = result, arguments
        if result:
            function.errcheck = _require_success
    peer.peer_start()
    return peer


def _require_success(result: Any, function: Any, arguments: object) -> Any:
    if not result:
        raise RuntimeError(f"llama.cpp failed in {function.__name__}{arguments}")
    return result


def quantized_gguf(peer: ctypes.CDLL, source: Path, bits: int) -> Path:
    path, unfinished = source.with_stem(f"Q{bits}_0"), source.with_stem("unfinished")
    if not path.exists():
        peer.peer_quantize(os.fsencode(source), os.fsencode(unfinished), bits)
        unfinished.rename(path)
    return path


class LlamaModel:
    def __init__(self, peer: ctypes.CDLL, path: Path, threads: int, every_position: bool) -> None:
        self.peer, self.threads, self.every_position = peer, threads, every_position
        self.handle = peer.peer_load(os.fsencode(path))
        self.vocabulary = peer.peer_vocabulary(self.handle)
        weakref.finalize(self, peer.peer_unload, self.handle)

    def open(self, count: int) -> Conversations:
        return LlamaConversations(self, count)


class LlamaConversations:
    def __init__(self, model: LlamaModel, count: int) -> None:
        self._model = model
        self._context = model.peer.peer_open(model.handle, model.threads, count, CAPACITY)
        weakref.finalize(self, model.peer.peer_close, self._context)

    def feed(self, tokens: Array, past: int) -> list[Array]:
        ids = np.ascontiguousarray(tokens, np.int32)
        conversations, count = ids.shape
        scored = count if self._model.every_position else 1
        logits = np.empty((conversations, scored, self._model.vocabulary), np.float32)
        self._model.peer.peer_feed(self._context, ids.ctypes.data, past, count, scored, logits.ctypes.data)
        return list(logits)

    def truncate(self, tokens: int) -> None:
        self._model.peer.peer_truncate(self._context, tokens)
