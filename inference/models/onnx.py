"""ONNX Runtime, with its telemetry off."""

import os
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

__all__ = ["one_thread", "onnxruntime"]


def one_thread() -> Any:
    """Session options for small models, which run fastest one to a core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    return options
