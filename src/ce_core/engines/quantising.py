"""A network whose large products are computed in 8-bit integers.

Most of the recogniser's time goes into convolutions of one pixel. ONNX Runtime's own quantiser leaves those slow, so
each is rewritten here as a product of matrices, for which the runtime has a quick integer kernel.
"""

import numpy as np
import onnx
from onnx.helper import make_node, make_opsetid
from onnx.numpy_helper import from_array, to_array

_FEWEST_WEIGHTS = 15_000  # a smaller product gains nothing
_LARGEST_WEIGHT = 63  # with larger ones, the sums can overflow on processors that lack VNNI
_CONTRIBUTED = "com.microsoft"  # the domain of the runtime's own operators


def with_integer_weights(model: onnx.ModelProto) -> bytes:
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    sums = {node.input[0]: node for node in graph.node if node.op_type == "Add" and node.input[1] in constants}
    replacements: dict[str, list[onnx.NodeProto]] = {}
    for node in graph.node:
        is_product = node.op_type in ("Conv", "MatMul") and node.input[1] in constants and node.output[0] in sums
        weights = to_array(constants[node.input[1]]) if is_product else np.zeros(0)
        if weights.size < _FEWEST_WEIGHTS or weights.shape[2:] not in ((), (1, 1)):
            continue
        weights = weights[..., 0, 0].T if node.op_type == "Conv" else weights
        scales = np.maximum(abs(weights).max(axis=0), 1e-12) / _LARGEST_WEIGHT
        with_bias = sums[node.output[0]]
        given, result, bias = node.input[0], with_bias.output[0], to_array(constants[with_bias.input[1]]).ravel()
        arrays = {"weights": np.rint(weights / scales).astype(np.int8), "scales": scales, "bias": bias}
        graph.initializer.extend(from_array(array, f"{result} {name}") for name, array in arrays.items())
        first, last = ([0, 2, 3, 1], [0, 3, 1, 2]) if node.op_type == "Conv" else ([0, 1, 2], [0, 1, 2])
        inputs = [f"{result} in", f"{result} weights", f"{result} scales", "", f"{result} bias"]
        replacements[node.output[0]] = []
        replacements[result] = [
            make_node("Transpose", [given], [f"{result} in"], perm=first),  # the channels come last
            make_node("DynamicQuantizeMatMul", inputs, [f"{result} out"], domain=_CONTRIBUTED),
            make_node("Transpose", [f"{result} out"], [result], perm=last),
        ]
    nodes = [each for node in graph.node for each in replacements.get(node.output[0], [node])]
    graph.ClearField("node")
    graph.node.extend(nodes)
    model.opset_import.append(make_opsetid(_CONTRIBUTED, 1))
    return bytes(model.SerializeToString())
