"""The commands that pip installs. Each becomes the program of its name in this folder."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def _become(name: str) -> NoReturn:
    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(Path(__file__).with_name(name), [name, *sys.argv[1:]])


def run() -> NoReturn:
    _become("clika-run")


def bench() -> NoReturn:
    _become("clika-bench")


def inspect() -> NoReturn:
    _become("clika-inspect")
