"""Swaps a PyTorch model's linear layers for quantized ones."""

from dataclasses import dataclass, field

import torch

from qkern import block_depth
from qkern.torch.linear import Linear
from qkern.torch.product import Activations, PackedMatrix

__all__ = ["Linear", "Report", "quantize"]


@dataclass
class Report:
    """The names of the layers that were swapped, and why each of the others was left."""

    swapped: list[str] = field(default_factory=list)
    left: dict[str, str] = field(default_factory=dict)


def _obstacle(name: str, layer: torch.nn.Linear, format: str) -> str | None:
    if not name:
        return "it is the model itself; put it in a torch.nn.Sequential"
    if type(layer) is not torch.nn.Linear:
        return f"it is a {type(layer).__name__}, which may not multiply as a Linear does"
    hooks = layer._forward_hooks, layer._forward_pre_hooks, layer._backward_hooks
    if any(hooks) or layer._backward_pre_hooks or "forward" in vars(layer):
        return "it has hooks"
    if not layer.weight.is_cpu or not layer.weight.is_floating_point():
        return f"its weight is {layer.weight.dtype} on {layer.weight.device}"
    if layer.in_features % block_depth(format) != 0:
        return f"it has {layer.in_features} inputs, which is no multiple of {block_depth(format)}"
    return None


def quantize(model: torch.nn.Module, format: str, activations: Activations = "int8") -> Report:
    """Swaps each `torch.nn.Linear` that fits `format`, in place. If it raises, it swaps none."""
    block_depth(format)  # refuses an unknown one, even for a model without such layers
    report = Report()
    # By identity, so that what was shared stays shared.
    matrices: dict[int, PackedMatrix] = {}
    layers: dict[int, Linear] = {}
    swaps: dict[str, Linear] = {}
    for name, layer in model.named_modules(remove_duplicate=False):
        if not isinstance(layer, torch.nn.Linear):
            continue
        if obstacle := _obstacle(name, layer, format):
            report.left[name] = obstacle
            continue
        weight = layer.weight
        if id(weight) not in matrices:
            try:
                matrices[id(weight)] = PackedMatrix.of(format, weight)
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None
        if id(layer) not in layers:
            layers[id(layer)] = Linear(matrices[id(weight)], layer.bias, activations, weight.dtype)
            layers[id(layer)].train(layer.training)
        swaps[name] = layers[id(layer)]
    for name, swap in swaps.items():
        parent, _, child = name.rpartition(".")
        setattr(model.get_submodule(parent), child, swap)
    report.swapped = list(swaps)
    return report
