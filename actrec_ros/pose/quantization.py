"""Rewrites layers of a LiteRT model for 8-bit integers.

A CPU with integer dot-product instructions runs them about twice as fast, and others no slower.
"""

import copy
from collections.abc import Mapping, Sequence

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from actrec_ros.core.support.arrays import FloatArray, IntArray

ValueRange = Sequence[float]  # a tensor's minimum and maximum

_OPERATORS = schema.BuiltinOperator
_CHANNEL_AXES = {_OPERATORS.CONV_2D: 0, _OPERATORS.DEPTHWISE_CONV_2D: 3}
_TENSOR_TYPES = {
    "float32": schema.TensorType.FLOAT32,
    "int32": schema.TensorType.INT32,
    "int8": schema.TensorType.INT8,
}


def get_operator_code(model: schema.ModelT, operator: schema.OperatorT) -> int:
    """Return the `BuiltinOperator` of `operator`."""
    code = model.operatorCodes[operator.opcodeIndex]
    return int(max(code.builtinCode, code.deprecatedBuiltinCode))


def quantize_model(
    model: schema.ModelT, weights: Mapping[int, FloatArray], ranges: Mapping[int, ValueRange]
) -> None:
    """Store `weights` in `model`, as integers for each layer whose tensors have `ranges`."""
    graph = model.subgraphs[0]
    for tensor, values in weights.items():
        _store_tensor(model, tensor, values)
    integer_tensors = {
        tensor: _add_integer_tensor(graph, tensor, *bounds) for tensor, bounds in ranges.items()
    }
    layers = graph.operators
    graph.operators = []
    computed = set(graph.inputs)
    for layer in layers:
        inputs = list(layer.inputs)
        output = layer.outputs[0]
        is_integer = inputs[0] in integer_tensors and output in integer_tensors
        for index, tensor in enumerate(inputs):
            if tensor not in integer_tensors:
                continue
            source = tensor if is_integer else integer_tensors[tensor]
            target = integer_tensors[tensor] if is_integer else tensor
            if target not in computed:
                code = _OPERATORS.QUANTIZE if is_integer else _OPERATORS.DEQUANTIZE
                _add_conversion(model, source, target, code)
                computed.add(target)
            inputs[index] = target
        layer.inputs = inputs
        layer.outputs = [integer_tensors[output] if is_integer else output]
        if is_integer and get_operator_code(model, layer) in _CHANNEL_AXES:
            _quantize_convolution(model, layer, weights)
        computed.update(layer.outputs)
        graph.operators.append(layer)


def _add_integer_tensor(
    graph: schema.SubGraphT, tensor: int, minimum: float, maximum: float
) -> int:
    """Append an int8 copy of `tensor` to `graph`, and return its index."""
    scale = (maximum - minimum) / 255
    entry = copy.copy(graph.tensors[tensor])
    entry.type = schema.TensorType.INT8
    entry.quantization = _make_parameters(np.array([scale]), round(-128 - minimum / scale))
    graph.tensors.append(entry)
    return len(graph.tensors) - 1


def _add_conversion(model: schema.ModelT, source: int, target: int, builtin_code: int) -> None:
    code = schema.OperatorCodeT()
    code.builtinCode = builtin_code
    code.deprecatedBuiltinCode = builtin_code
    code.version = 2
    operator = schema.OperatorT()
    operator.opcodeIndex = len(model.operatorCodes)
    operator.inputs = [source]
    operator.outputs = [target]
    model.operatorCodes.append(code)
    model.subgraphs[0].operators.append(operator)


def _quantize_convolution(
    model: schema.ModelT, layer: schema.OperatorT, weights: Mapping[int, FloatArray]
) -> None:
    tensors = model.subgraphs[0].tensors
    channel_axis = _CHANNEL_AXES[get_operator_code(model, layer)]
    source, kernel, bias = layer.inputs
    other_axes = tuple(axis for axis in range(4) if axis != channel_axis)
    scales = np.abs(weights[kernel]).max(axis=other_axes, keepdims=True).clip(1e-4) / 127
    _store_tensor(model, kernel, np.rint(weights[kernel] / scales).astype(np.int8))
    tensors[kernel].quantization = _make_parameters(scales.ravel(), axis=channel_axis)
    scales = scales.ravel() * tensors[source].quantization.scale
    _store_tensor(model, bias, np.rint(weights[bias] / scales).astype(np.int32))
    tensors[bias].quantization = _make_parameters(scales)


def _store_tensor(model: schema.ModelT, tensor: int, values: FloatArray | IntArray) -> None:
    entry = model.subgraphs[0].tensors[tensor]
    if not entry.buffer:  # Buffer 0 is empty, and shared.
        entry.buffer = len(model.buffers)
        model.buffers.append(schema.BufferT())
    entry.type = _TENSOR_TYPES[values.dtype.name]
    model.buffers[entry.buffer].data = values.ravel().view(np.uint8)


def _make_parameters(
    scales: FloatArray, zero_point: int = 0, axis: int = 0
) -> schema.QuantizationParametersT:
    parameters = schema.QuantizationParametersT()
    parameters.scale = scales.astype(np.float32)
    parameters.zeroPoint = np.full(len(scales), zero_point, np.int64)
    parameters.quantizedDimension = axis
    return parameters
