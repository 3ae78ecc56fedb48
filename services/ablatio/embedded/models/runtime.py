"""ONNX Runtime, and what else both local models need."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ablatio.errors import Unavailable

# It is read when the library loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

MOST_THREADS = 4
"""These models are too small to keep more of them busy."""


def open_session(model: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # Left to itself the runtime pins a thread to each core, even to those that are busy.
    options.intra_op_num_threads = min(_cores(), MOST_THREADS)
    # Threads that spin while they wait would starve the servers and workers beside them.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    with loading(model):
        return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@contextmanager
def loading(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The errors of these native libraries have no common base.
        raise Unavailable(
            f"can't load {path}: {error}. If it is damaged, delete its folder and try again."
        ) from None
