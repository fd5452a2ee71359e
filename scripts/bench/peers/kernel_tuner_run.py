"""Kernel Tuner's side of scripts/bench/tuner.lua. Its argument is the task as JSON, and its last line is the
outcome."""

import json
import sys
import time

import cupy
import jsonschema
import kernel_tuner
import numpy
from kernel_tuner.file_utils import output_file_schema

task = json.loads(sys.argv[1])
n = task["n"]

with open(task["t4"]) as saved:
    jsonschema.validate(json.load(saved), output_file_schema("results")[1])

random = numpy.random.default_rng(1)
a = random.random((n, n), dtype=numpy.float32)
b = random.random((n, n), dtype=numpy.float32)
c = numpy.zeros((n, n), dtype=numpy.float32)
want = a @ b
with open(task["file"]) as file:
    source = file.read()

# Neither the context nor loading the compiler is charged to the tuner.
cupy.RawKernel('extern "C" __global__ void nothing() {}', "nothing")((1,), (1,), ())
cupy.cuda.Device().synchronize()

start = time.perf_counter()
results, environment = kernel_tuner.tune_kernel(
    "matmul",
    source,
    (n, n),
    [c, a, b, numpy.int32(n)],
    task["space"],
    block_size_names=["BLOCK_X", "BLOCK_Y"],
    grid_div_x=["BLOCK_X", "TILE_X"],
    grid_div_y=["BLOCK_Y", "TILE_Y"],
    answer=[want, None, None, None],
    atol=task["atol"],
    iterations=task["samples"],
    lang="cupy",
    compiler_options=["--std=c++17"],
    quiet=True,
)
seconds = time.perf_counter() - start

outcome = {
    "version": kernel_tuner.__version__,
    "seconds": seconds,
    "measured": sum("__error__" not in result for result in results),
    "best": {name: int(environment["best_config"][name]) for name in task["space"]},
}
print(json.dumps(outcome))
