"""The layer that takes the place of a `torch.nn.Linear`."""

from collections.abc import Callable
from typing import Any, get_args

import numpy as np
import torch

from qkern import Weights
from qkern.torch.product import Activations, PackedMatrix, linear
from qkern.torch.stand_in import StandIn


class Linear(torch.nn.Module):
    """Its state holds GGUF's bytes under `weight_<format>`, and it also loads a float `weight`."""

    weight: StandIn
    bias: torch.nn.Parameter | None

    def __init__(
        self,
        matrix: PackedMatrix,
        bias: torch.nn.Parameter | None = None,
        activations: Activations = "int8",
        dtype: torch.dtype = torch.float32,
    ) -> None:
        super().__init__()
        if activations not in get_args(Activations):
            raise ValueError(
                f"activations is {activations!r}, expected one of {get_args(Activations)}"
            )
        self.out_features, self.in_features = matrix.weights.shape
        self.format = matrix.weights.format
        self.activations: Activations = activations
        self.register_parameter("bias", bias)
        self._hold(matrix, dtype)

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return linear(input, self.matrix, self.bias, self.activations)

    def extra_repr(self) -> str:
        return (
            f"in_features={self.in_features}, out_features={self.out_features}, "
            f"bias={self.bias is not None}, format={self.format}, activations={self.activations}"
        )

    def __setattr__(self, name: str, value: Any) -> None:
        """Tying weights assigns to `weight`."""
        if name == "weight":
            self._hold(self._quantized(value), value.dtype)
        else:
            super().__setattr__(name, value)

    def _hold(self, matrix: PackedMatrix, dtype: torch.dtype) -> None:
        self.matrix = matrix
        vars(self)["weight"] = StandIn(matrix, self.activations, dtype)

    def _quantized(self, weight: torch.Tensor) -> PackedMatrix:
        if weight.shape != self.weight.shape:
            raise ValueError(
                f"weight has shape {tuple(weight.shape)}, expected {tuple(self.weight.shape)}"
            )
        if isinstance(weight, StandIn) and weight.matrix.weights.format == self.format:
            return weight.matrix
        return PackedMatrix.of(self.format, weight)

    def _from_state(self, file: torch.Tensor) -> PackedMatrix:
        if len(file) != self.out_features:
            raise ValueError(f"it has {len(file)} rows, expected {self.out_features}")
        rows, cols = self.matrix.weights.shape
        return PackedMatrix(
            Weights.from_bytes(self.format, file, rows, cols, torch.get_num_threads())
        )

    def _apply(self, fn: Callable[[torch.Tensor], torch.Tensor], recurse: bool = True) -> "Linear":
        target = fn(torch.empty(0, dtype=self.weight.dtype, device="cpu"))
        if not target.is_cpu:
            raise ValueError(
                f"a quantized layer cannot move to {target.device}: it runs on the CPU"
            )
        self._hold(self.matrix, target.dtype)
        super()._apply(fn, recurse)  # type: ignore[no-untyped-call]
        return self

    def _save_to_state_dict(
        self, destination: dict[str, Any], prefix: str, keep_vars: bool
    ) -> None:
        file = np.frombuffer(self.matrix.weights.to_bytes(), np.uint8)
        destination[f"{prefix}weight_{self.format}"] = torch.tensor(file).view(
            self.out_features, -1
        )
        super()._save_to_state_dict(destination, prefix, keep_vars)

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        key = f"{prefix}weight_{self.format}"
        try:
            if key in state_dict:
                self._hold(self._from_state(state_dict.pop(key)), self.weight.dtype)
            elif f"{prefix}weight" in state_dict:
                self._hold(self._quantized(state_dict.pop(f"{prefix}weight")), self.weight.dtype)
            else:
                missing_keys.append(key)
        except ValueError as error:
            error_msgs.append(f"{prefix}weight: {error}")
        super()._load_from_state_dict(
            state_dict, prefix, local_metadata, strict, missing_keys, unexpected_keys, error_msgs
        )
