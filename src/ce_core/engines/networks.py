"""Running RapidOCR's networks on ONNX Runtime."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import TypeVar

import numpy as np

from ce_core.engines import weights
from ce_core.engines.lines import Floats, Pixels

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read once, when the runtime starts
import onnxruntime

T = TypeVar("T")
R = TypeVar("R")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_LOADING = threading.Lock()


class Network:
    """A model that takes one RGB image. It may be called from several threads."""

    def __init__(self, path: Path, threads: int, in_integers: bool) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        options.enable_mem_pattern = False  # no two inputs have the same shape
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        model = weights.in_integers(path) if in_integers else weights.without_denormals(path)
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        characters = self._session.get_modelmeta().custom_metadata_map.get("character", "")
        self.alphabet: list[str] = ["", *characters.splitlines(), " "]  # a recogniser's classes

    def __call__(self, rgb: Pixels) -> Floats:
        planes = np.ascontiguousarray(rgb.transpose(2, 0, 1)[::-1], dtype=np.float32)  # trained on BGR in [-1, 1]
        inputs = {self._session.get_inputs()[0].name: planes[None] / 127.5 - 1}
        output: Floats = self._session.run(None, inputs)[0][0]
        return output


_network = cache(Network)


def load(path: Path, *, threads: int = 1, in_integers: bool = False) -> Network:
    """The process's one copy of a network. `in_integers` is quicker, and exact enough for clean print."""
    with _LOADING:
        return _network(path, threads, in_integers)


def on_all_cores(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`map` on one pool for all readers and pages. Reading lines in parallel is faster than threads within a line."""
    with _LOADING:
        pool = _pool(os.getpid())
    calls: list[Future[R]] = []
    longest_queue = 8 * CORES  # queued work still runs after Ctrl-C, so the queue is kept short
    for item in items:
        if len(calls) >= longest_queue:
            calls[-longest_queue].result()
        calls.append(pool.submit(work, item))
    return [call.result() for call in calls]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Keyed by process, since a forked child inherits the pool but not its threads."""
    return ThreadPoolExecutor(CORES, thread_name_prefix="ce-ocr-engine")
