"""A strict stand-in for TensorRT that executes the graph on ONNX Runtime. STANDIN_VERSION chooses whose API it has."""

import enum
import json
import os
import time

import numpy as np
import onnx
import onnxruntime
from pycuda import driver

__version__ = os.environ.get("STANDIN_VERSION", "10.3.0")
_MAJOR = int(__version__.split(".")[0])

NetworkDefinitionCreationFlag = enum.IntEnum(
    "NetworkDefinitionCreationFlag",
    {8: {"EXPLICIT_BATCH": 0}, 10: {"EXPLICIT_BATCH": 0, "STRONGLY_TYPED": 1}, 11: {"STRONGLY_TYPED": 0}}[_MAJOR],
)
BuilderFlag = enum.Enum("BuilderFlag", ["TF32", "FP16"] if _MAJOR < 11 else ["TF32"])
MemoryPoolType = enum.Enum("MemoryPoolType", ["WORKSPACE"])


class ILogger:
    INTERNAL_ERROR, ERROR = 0, 1


class Builder:
    def __init__(self, logger):
        self._logger = logger

    def create_network(self, flags):
        return {"flags": {flag.name for flag in NetworkDefinitionCreationFlag if flags >> flag & 1}}

    def create_builder_config(self):
        return IBuilderConfig()

    def create_optimization_profile(self):
        return IOptimizationProfile()

    def build_serialized_network(self, network, config):
        time.sleep(float(os.environ.get("STANDIN_BUILD_SECONDS", 0)))
        typed, flags = "STRONGLY_TYPED" in network["flags"], {flag.name for flag in config._flags}
        weights = onnx.load_from_string(network["graph"]).graph.initializer
        halved = any(tensor.data_type == onnx.TensorProto.FLOAT16 for tensor in weights)
        problems = {
            "dynamic input without a profile": not config._profiles,
            "a strongly typed network takes no precision flag": typed and "FP16" in flags,
            "fp16 precision has been set for a layer, but is not configured": halved
            and not typed
            and "FP16" not in flags,
            "out of memory": os.environ.get("STANDIN_BUILD_FAILS"),
        }
        for problem in filter(problems.get, problems):
            return self._logger.log(ILogger.ERROR, problem)
        header = {
            "version": __version__,
            "profile": config._profiles[0]._shapes,
            "half": halved,
            "tf32": "TF32" in flags,
        }
        return memoryview(json.dumps(header).encode() + b"\n" + network["graph"])


class IBuilderConfig:
    def __init__(self):
        self._flags, self._profiles = {BuilderFlag.TF32}, []

    def set_memory_pool_limit(self, pool, size):
        assert pool in MemoryPoolType and size > 0

    def set_flag(self, flag):
        self._flags.add(flag)

    def clear_flag(self, flag):
        self._flags.discard(flag)

    def add_optimization_profile(self, profile):
        self._profiles.append(profile)


class IOptimizationProfile:
    def set_shape(self, name, least, usual, most):
        if not all(low <= middle <= high for low, middle, high in zip(least, usual, most, strict=True)):
            raise ValueError("inconsistent profile")
        self._shapes = {name: [least, most]}


class OnnxParser:
    def __init__(self, network, logger):
        self._network, self._errors = network, []

    @property
    def num_errors(self):
        return len(self._errors)

    def get_error(self, number):
        return self._errors[number]

    def parse(self, graph):
        if _MAJOR == 8 and "EXPLICIT_BATCH" not in self._network["flags"]:
            self._errors.append("the ONNX parser needs an explicit batch")
        try:
            onnx.checker.check_model(graph)
        except (onnx.checker.ValidationError, ValueError) as error:
            self._errors.append(error)
        self._network["graph"] = graph
        return not self._errors


class Runtime:
    def __init__(self, logger):
        self._logger = logger

    def deserialize_cuda_engine(self, plan):
        driver.need_context()
        header, _, graph = bytes(plan).partition(b"\n")
        if not header.startswith(b"{") or json.loads(header)["version"] != __version__:
            return self._logger.log(ILogger.ERROR, "the engine plan is not compatible with this version")
        return ICudaEngine(graph, json.loads(header)["profile"], self._logger)


class ICudaEngine:
    def __init__(self, graph, profile, logger):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        self._session = onnxruntime.InferenceSession(graph, options)
        self._profile, self._logger = profile, logger

    def create_execution_context(self):
        driver.need_context()
        return IExecutionContext(self)


class IExecutionContext:
    def __init__(self, engine):
        self._engine, self._addresses, self._shape, self._shapes = engine, {}, None, {}
        self._input, self._output = engine._session.get_inputs()[0].name, engine._session.get_outputs()[0].name

    def set_input_shape(self, name, shape):
        least, most = self._engine._profile[name]
        if len(shape) != len(least) or not all(
            low <= n <= high for low, n, high in zip(least, shape, most, strict=True)
        ):
            return self._refuse("the shape is outside the profile")
        self._shape = tuple(shape)
        return True

    def get_tensor_shape(self, name):
        assert name == self._output
        if self._shape not in self._shapes:
            self._shapes[self._shape] = self._run(np.zeros(self._shape, np.float32)).shape
        return self._shapes[self._shape]

    def set_tensor_address(self, name, address):
        if name not in (self._input, self._output) or type(address) is not int:
            return self._refuse("no such tensor, or not an address")
        self._addresses[name] = address
        return True

    def execute_async_v3(self, stream_handle):
        driver.need_context()
        if not self._shape or len(self._addresses) < 2:
            return self._refuse("a shape or an address is not set")
        shapes = {self._input: self._shape, self._output: self.get_tensor_shape(self._output)}

        def execute():
            views = {}
            for name, shape in shapes.items():
                block, size = driver.memory.get(self._addresses[name]), 4 * int(np.prod(shape))
                if block is None or len(block.bytes) < size:
                    raise driver.Error("an illegal memory access was encountered")
                views[name] = block.bytes[:size].view(np.float32).reshape(shape)
            views[self._output][...] = self._run(views[self._input]) + float(os.environ.get("STANDIN_BIAS", 0))

        driver.streams[stream_handle - 1].queue.append(execute)
        return True

    def _run(self, inputs):
        return self._engine._session.run(None, {self._input: inputs})[0]

    def _refuse(self, message):
        self._engine._logger.log(ILogger.ERROR, message)
        return False
