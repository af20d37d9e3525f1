# ruff: noqa: F401, F403
from clika._metadata import ModelMetadata
from clika._options import ExecutionMode, ExecutionOrder, GraphOptimizationLevel, RunOptions, SessionOptions
from clika._ort_errors import *
from clika._ports import NodeArg
from clika._providers import *
