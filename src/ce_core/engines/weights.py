"""A network's file, with its weights prepared so that it runs faster."""

from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_NEGLIGIBLE = 1e-20  # weights below this change no output, and make the processor work on slow denormal floats
_FEWEST_WEIGHTS = 15_000  # a smaller product gains nothing from integers
_LARGEST_INTEGER = 63  # with larger weights, the sums can overflow on processors that lack VNNI
_CONTRIBUTED = "com.microsoft"  # the domain of ONNX Runtime's own operators


def _schema() -> Any:
    """The protobuf classes of the package `onnx`. Importing all of it would take a quarter of a one-page run."""
    package = find_spec("onnx")
    spec = package and PathFinder.find_spec("onnx_ml_pb2", package.submodule_search_locations)
    if not (spec and spec.loader):
        raise ModuleNotFoundError("No module named 'onnx'", name="onnx")
    spec.loader.exec_module(module := module_from_spec(spec))
    return module


onnx = _schema()


def without_denormals(path: Path) -> bytes:
    """The model, with its negligible weights set to zero. Its outputs stay the same.

    The detector has many weights so tiny that floats hold them as denormals, which makes Intel's processors three times
    slower. ONNX Runtime's own option for this would change the arithmetic of the user's thread too.
    """
    model = onnx.ModelProto.FromString(path.read_bytes())
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT and tensor.raw_data:
            weights = _floats(tensor).copy()
            weights[abs(weights) < _NEGLIGIBLE] = 0
            tensor.raw_data = weights.tobytes()
    return bytes(model.SerializeToString())


def in_integers(path: Path) -> bytes:
    """The model, with its large products computed in 8-bit integers.

    Most of the recogniser's time goes into convolutions of one pixel. ONNX Runtime has a quick integer kernel for
    products of matrices, so each of those is rewritten as one.
    """
    model = onnx.ModelProto.FromString(path.read_bytes())
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer if tensor.raw_data}
    sums = {node.input[0]: node for node in graph.node if node.op_type == "Add" and node.input[1] in constants}
    replacements: dict[str, list[Any]] = {}
    for node in graph.node:
        is_product = node.op_type in ("Conv", "MatMul") and node.input[1] in constants and node.output[0] in sums
        weights = _floats(constants[node.input[1]]) if is_product else np.zeros(0)
        if weights.size < _FEWEST_WEIGHTS or weights.shape[2:] not in ((), (1, 1)):
            continue
        weights = weights[..., 0, 0].T if node.op_type == "Conv" else weights
        scales = np.maximum(np.abs(weights).max(axis=0), 1e-12) / _LARGEST_INTEGER
        [name], bias = sums[node.output[0]].output, _floats(constants[sums[node.output[0]].input[1]]).ravel()
        for part, array in ("weights", np.rint(weights / scales).astype(np.int8)), ("scales", scales), ("bias", bias):
            kind = onnx.TensorProto.INT8 if part == "weights" else onnx.TensorProto.FLOAT
            graph.initializer.add(name=f"{name} {part}", data_type=kind, dims=array.shape, raw_data=array.tobytes())
        there, back = ([0, 2, 3, 1], [0, 3, 1, 2]) if node.op_type == "Conv" else ([0, 1, 2], [0, 1, 2])
        inputs, outputs = [f"{name} in", f"{name} weights", f"{name} scales", "", f"{name} bias"], [f"{name} out"]
        replacements[node.output[0]] = []
        replacements[name] = [
            _transposing(node.input[0], inputs[0], there),  # a product needs the channels last
            onnx.NodeProto(op_type="DynamicQuantizeMatMul", domain=_CONTRIBUTED, input=inputs, output=outputs),
            _transposing(outputs[0], name, back),
        ]
    nodes = [each for node in graph.node for each in replacements.get(node.output[0], [node])]
    graph.ClearField("node")
    graph.node.extend(nodes)
    model.opset_import.add(domain=_CONTRIBUTED, version=1)
    return bytes(model.SerializeToString())


def _floats(tensor: Any) -> NDArray[np.float32]:
    return np.frombuffer(tensor.raw_data, "<f4").reshape(tensor.dims)


def _transposing(given: str, result: str, axes: list[int]) -> Any:
    order = onnx.AttributeProto(name="perm", type=onnx.AttributeProto.INTS, ints=axes)
    return onnx.NodeProto(op_type="Transpose", input=[given], output=[result], attribute=[order])
