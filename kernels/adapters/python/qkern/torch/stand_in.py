"""What a quantized layer shows as its `weight`."""

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from qkern.torch.product import Activations, PackedMatrix, linear

_UNCHANGEABLE = "a quantized weight cannot change in place; assign to `weight`"


class ReadOnly(torch.Tensor):
    """A tensor without storage, whose values are made for whatever reads them."""

    make_values: Callable[[], torch.Tensor]

    @staticmethod
    def __new__(cls, like: torch.Tensor, make_values: Callable[[], torch.Tensor]) -> "ReadOnly":
        self = torch.Tensor._make_wrapper_subclass(
            cls, like.shape, like.stride(), dtype=like.dtype, device=torch.device("cpu")
        )
        self.make_values = make_values
        return self

    def __setattr__(self, name: str, value: object) -> None:
        if name == "data":
            raise RuntimeError(_UNCHANGEABLE)
        super().__setattr__(name, value)

    def __repr__(self, *, tensor_contents: Any = None) -> str:  # type: ignore[override]
        return repr(self.make_values())

    # Having this also keeps TransformerEncoderLayer from its fused path, which would dequantize.
    @classmethod
    def __torch_function__(
        cls,
        func: Callable[..., Any],
        types: object,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        if func is torch.nn.functional.linear and not kwargs and isinstance(args[1], StandIn):
            bias = args[2] if len(args) > 2 else None
            return linear(args[0], args[1].matrix, bias, args[1].activations)
        if func in (torch.Tensor.numpy, torch.Tensor.tolist, torch.Tensor.__array__):
            return func(args[0].make_values(), *args[1:], **(kwargs or {}))
        with torch._C.DisableTorchFunctionSubclass():
            return func(*args, **(kwargs or {}))

    @classmethod
    def __torch_dispatch__(  # type: ignore[override]
        cls,
        func: torch._ops.OpOverload,
        types: object,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        if func is torch.ops.aten.detach.default:
            return ReadOnly(args[0], args[0].make_values)
        for position, argument in enumerate(func._schema.arguments):
            value = args[position] if position < len(args) else (kwargs or {}).get(argument.name)
            is_written = argument.alias_info is not None and argument.alias_info.is_write
            if is_written and any(isinstance(each, ReadOnly) for each in tree_leaves(value)):
                raise RuntimeError(_UNCHANGEABLE)
        args, kwargs = tree_map_only(ReadOnly, lambda each: each.make_values(), (args, kwargs))
        result = func(*args, **(kwargs or {}))
        if not func.is_view:
            return result
        # Or a write to `weight[0]` would go to a copy, and be lost.
        return tree_map_only(torch.Tensor, lambda view: ReadOnly(view, lambda: view), result)


class StandIn(ReadOnly):
    matrix: PackedMatrix
    activations: Activations

    @staticmethod
    def __new__(
        cls, matrix: PackedMatrix, activations: Activations, dtype: torch.dtype
    ) -> "StandIn":
        with torch.inference_mode(False):
            like = torch.empty(matrix.weights.shape, dtype=dtype, device="meta")
            self = ReadOnly.__new__(cls, like, lambda: matrix.dequantized().to(dtype))
        assert isinstance(self, StandIn)
        self.matrix, self.activations = matrix, activations
        return self

    def __reduce_ex__(self, protocol: object) -> tuple[type["StandIn"], tuple[object, ...]]:
        return StandIn, (self.matrix, self.activations, self.dtype)

    def __deepcopy__(self, memo: dict[int, Any]) -> "StandIn":
        return StandIn(copy.deepcopy(self.matrix, memo), self.activations, self.dtype)
