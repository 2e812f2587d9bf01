"""qkern's product as an operator, which PyTorch can trace, compile and differentiate."""

import ctypes
import secrets
from typing import Any, Literal, cast
from weakref import WeakValueDictionary

import torch

from qkern import Weights, matmul
from qkern._native import matmul_in_openmp

Activations = Literal["f32", "int8", "int8_row", "bf16"]

# PyTorch's threads spin between its operators, so threads of our own would have to fight them for
# the cores. This starts a region on them, if PyTorch was built with an OpenMP that has it.
_GOMP_PARALLEL = ctypes.cast(
    getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", 0), ctypes.c_void_p
).value

_BY_KEY: WeakValueDictionary[int, Weights] = WeakValueDictionary()


class PackedMatrix:
    """Weights, and a tensor that stands for them, since an operator takes nothing else."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.rows = weights.shape[0]
        # Random, so that a graph that was saved by another process finds no weights at all.
        key = secrets.randbits(63)
        _BY_KEY[key] = weights
        with torch.inference_mode(False):
            self.key = torch.tensor([key], device="cpu")
        vars(self.key)["weights"] = weights  # so that a graph which holds the key keeps them

    @staticmethod
    def of(format: str, weight: torch.Tensor) -> "PackedMatrix":
        values = weight.detach().float()
        return PackedMatrix(Weights.from_f32(format, values, torch.get_num_threads()))

    def dequantized(self) -> torch.Tensor:
        return torch.from_numpy(self.weights.dequantize())

    def __reduce__(self) -> tuple[type["PackedMatrix"], tuple[Weights]]:
        return PackedMatrix, (self.weights,)


def _weights_of(key: torch.Tensor) -> Weights:
    if (weights := _BY_KEY.get(int(key))) is None:
        raise RuntimeError(
            "this graph's quantized weights are gone: it needs the model it came from"
        )
    return weights


def _multiply(
    weights: Weights, x: torch.Tensor, bias: torch.Tensor | None, activations: Activations
) -> torch.Tensor:
    a = x.float().numpy(force=True)
    offsets = None if bias is None else bias.float().numpy(force=True)
    threads = torch.get_num_threads()
    if _GOMP_PARALLEL:
        y = matmul_in_openmp(_GOMP_PARALLEL, threads, weights, a, offsets, activations)
    else:
        y = matmul(weights, a, offsets, activations, threads)
    return torch.from_numpy(y).to(x.dtype)


@torch.library.custom_op("qkern::linear", mutates_args=(), device_types="cpu")
def _linear(
    x: torch.Tensor, key: torch.Tensor, bias: torch.Tensor | None, rows: int, activations: str
) -> torch.Tensor:
    return _multiply(_weights_of(key), x, bias, cast(Activations, activations))


@_linear.register_fake
def _shape_of_linear(
    x: torch.Tensor, key: torch.Tensor, bias: torch.Tensor | None, rows: int, activations: str
) -> torch.Tensor:
    return x.new_empty((*x.shape[:-1], rows))


@torch.library.custom_op("qkern::dequantize", mutates_args=(), device_types="cpu")
def _dequantize(key: torch.Tensor, rows: int, cols: int) -> torch.Tensor:
    return torch.from_numpy(_weights_of(key).dequantize())


@_dequantize.register_fake
def _shape_of_dequantize(key: torch.Tensor, rows: int, cols: int) -> torch.Tensor:
    return key.new_empty((rows, cols), dtype=torch.float32)


def _remember(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
    x, key, _, rows, _ = inputs
    ctx.save_for_backward(key)
    ctx.shape = rows, x.shape[-1]


def _backward(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
    """Those of the dequantized layer: rounding the activations counts as no change."""
    (key,) = ctx.saved_tensors
    of_x = of_bias = None
    if ctx.needs_input_grad[0]:
        of_x = (grad.float() @ _dequantize(key, *ctx.shape)).to(grad.dtype)
    if ctx.needs_input_grad[2]:
        of_bias = grad.reshape(-1, ctx.shape[0]).sum(0)
    return of_x, None, of_bias, None, None


_linear.register_autograd(_backward, setup_context=_remember)


def _is_plain_call(x: torch.Tensor, bias: torch.Tensor | None) -> bool:
    if torch.compiler.is_compiling() or type(x) is not torch.Tensor or not x.is_cpu:
        return False
    if torch._C._get_tracing_state() or torch._C._are_functorch_transforms_active():
        return False
    if torch._C._len_torch_dispatch_stack() > 0:
        return False
    needs_gradient = x.requires_grad or (bias is not None and bias.requires_grad)
    return not (needs_gradient and torch.is_grad_enabled())


def linear(
    x: torch.Tensor, matrix: PackedMatrix, bias: torch.Tensor | None, activations: Activations
) -> torch.Tensor:
    if not x.is_floating_point():
        raise TypeError(f"the input has dtype {x.dtype}, expected a floating-point one")
    if torch.autograd.forward_ad._current_level >= 0:
        raise NotImplementedError("a quantized layer has no forward-mode gradient")
    if x.is_nested:
        parts = [linear(part, matrix, bias, activations) for part in x.unbind()]
        return torch.nested.as_nested_tensor(parts, layout=x.layout)
    # An operator costs more to call than a small product takes.
    if _is_plain_call(x, bias):
        return _multiply(matrix.weights, x, bias, activations)
    return cast(torch.Tensor, _linear(x, matrix.key, bias, matrix.rows, activations))
