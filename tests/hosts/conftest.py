"""Tests of clika as a host meets it: through the built libraries, the examples and the Python package."""

import os
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def pytest_addoption(parser):
    parser.addoption("--build", type=Path, help="a release build; without one, the installed package is tested")
    parser.addoption("--examples", type=Path, help="the folder of the example programs; by default, the build's")


def pytest_configure(config):
    if build := config.getoption("build"):
        os.environ["CLIKA_LIBRARY"] = str(build.resolve() / "lib/libclika.so")
        sys.path.insert(0, str(ROOT / "tools/python"))


@pytest.fixture
def build(pytestconfig):
    return pytestconfig.getoption("build").resolve()


@pytest.fixture
def examples(pytestconfig):
    return (pytestconfig.getoption("examples") or pytestconfig.getoption("build") / "bin").resolve()


@pytest.fixture
def digits_model():
    return ROOT / "tools/examples/digits/digits.onnx"
