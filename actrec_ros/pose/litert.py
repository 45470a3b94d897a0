"""Runs a network in LiteRT, without the layers whose outputs are unused."""

import threading
from collections.abc import Mapping, Sequence

import flatbuffers
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.pose.quantization import ValueRange, get_operator_code, quantize_model

UNPACKING_OPERATORS = (schema.BuiltinOperator.DENSIFY, schema.BuiltinOperator.DEQUANTIZE)


class LiteRtNetwork:
    """A `.tflite` network with one input, of which only the tensors `outputs` are computed.

    The layers whose tensors have `ranges` run in 8-bit integers.
    """

    def __init__(
        self, content: bytes, outputs: Sequence[int], ranges: Mapping[int, ValueRange]
    ) -> None:
        model = schema.ModelT.InitFromPackedBuf(content, 0)
        graph = model.subgraphs[0]
        _prune_graph(graph, outputs)
        quantize_model(model, _extract_weights(model), ranges)
        self._outputs = list(outputs)
        graph.outputs = self._outputs
        self._input = int(graph.inputs[0])
        self._interpreter = _create_interpreter(model, OpResolverType.AUTO)
        self._lock = threading.Lock()

    def run(self, values: FloatArray) -> list[FloatArray]:
        """Return the outputs for the float32 input `values`; neither has a batch axis."""
        with self._lock:
            self._interpreter.set_tensor(self._input, values[None])
            self._interpreter.invoke()
            return [self._interpreter.get_tensor(output)[0] for output in self._outputs]


def _prune_graph(graph: schema.SubGraphT, outputs: Sequence[int]) -> None:
    required_tensors = set(outputs)
    required_operators = []
    for operator in reversed(graph.operators):
        if required_tensors.intersection(operator.outputs):
            required_tensors.update(operator.inputs)
            required_operators.append(operator)
    graph.operators = required_operators[::-1]


def _extract_weights(model: schema.ModelT) -> dict[int, FloatArray]:
    """Run the operators that unpack sparse and 16-bit weights, and remove them from the graph."""
    graph = model.subgraphs[0]
    layers: list[schema.OperatorT] = []
    unpackers: list[schema.OperatorT] = []
    for operator in graph.operators:
        is_unpacker = get_operator_code(model, operator) in UNPACKING_OPERATORS
        (unpackers if is_unpacker else layers).append(operator)
    unpacked = {int(operator.outputs[0]) for operator in unpackers}
    graph.operators = unpackers
    graph.outputs = sorted(unpacked.intersection(t for layer in layers for t in layer.inputs))
    interpreter = _create_interpreter(model, OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)
    interpreter.invoke()
    graph.operators = layers
    return {tensor: interpreter.get_tensor(tensor) for tensor in graph.outputs}


def _create_interpreter(model: schema.ModelT, resolver: OpResolverType) -> Interpreter:
    builder = flatbuffers.Builder(2**24)
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    interpreter = Interpreter(
        model_content=bytes(builder.Output()), num_threads=1, experimental_op_resolver_type=resolver
    )
    interpreter.allocate_tensors()
    return interpreter
