"""Threads that sessions share."""

import ctypes
import os

from . import _native
from ._native import Handle, library


class ThreadPool:
    """Give it to sessions of any models as pool. threads counts the caller, and 0 is the CPUs that are allowed."""

    def __init__(self, threads: int = 0) -> None:
        self._threads = threads
        self._start()

    def _start(self) -> None:
        self._handle = Handle.create(library.clika_pool_create, self._threads, destroy=library.clika_pool_destroy)
        self._process = os.getpid()

    def _session_options(self) -> _native.SessionOptions:
        """A forked child lacks the threads, and so starts its own."""
        if self._process != os.getpid():
            self._start()
        return _native.SessionOptions(size=ctypes.sizeof(_native.SessionOptions), pool=self._handle._as_parameter_)
