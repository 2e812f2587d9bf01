"""Multiplies every matrix of a GGUF file, and compares with the `gguf` package's values."""

import sys

import gguf
import numpy as np

import qkern

file = qkern.GgufFile(sys.argv[1])
matrices = [tensor for tensor in gguf.GGUFReader(sys.argv[1]).tensors if len(tensor.shape) == 2]
assert matrices
for tensor in matrices:
    w = file[tensor.name].weights()
    a = np.random.default_rng(1).standard_normal((3, w.shape[1]), np.float32)
    expected = a @ gguf.dequantize(tensor.data, tensor.tensor_type).T
    error = np.linalg.norm(qkern.matmul(w, a) - expected) / np.linalg.norm(expected)
    assert error < 1e-5, (tensor.name, error)
print(f"{len(matrices)} matrices agree")
