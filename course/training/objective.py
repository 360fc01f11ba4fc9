"""The loss and the answer of a network on a task: its own methods, or else those that the labels imply."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from course.models.masked import unless_nan


def defines(network: nn.Module, method: str) -> bool:
    """A layer that happens to be called `loss` is no such method."""
    return callable(found := getattr(network, method, None)) and not isinstance(found, nn.Module)


def _output(network: nn.Module, inputs: Tensor) -> Tensor:
    if not isinstance(output := network(inputs), Tensor):
        raise ValueError(f"the network should return a tensor, not {type(output).__name__}")
    return output


def loss(network: nn.Module, inputs: Tensor, labels: Tensor, padded: bool = False) -> Tensor:
    """Squared error for real labels. For integer labels, cross-entropy over the network's last axis."""
    if defines(network, "loss"):
        return network.loss(inputs, labels)  # type: ignore[operator]
    output, real = _output(network, inputs), labels.is_floating_point()
    if (output.shape if real else output.shape[:-1]) != labels.shape:
        wanted = (
            "that shape too" if real else "that shape and then an axis with a score for each choice (yes or no is two)"
        )
        raise ValueError(
            f"the labels are {'real numbers' if real else 'integers'} of shape {tuple(labels.shape)}, so the network's "
            f"output should have {wanted}, but it has shape {tuple(output.shape)}"
        )
    if real:
        return F.mse_loss(output, labels.to(output.dtype))
    choices = output.shape[-1]
    if labels.is_cpu and len(bad := labels[(labels < -padded) | (labels >= choices - padded)]):  # a GPU would wait
        raise ValueError(
            f"solve gave the label {int(bad[0])}, but the network's last axis has {choices} scores, for the labels 0 "
            f"to {choices - 1 - padded}{' and then -1' * padded}"
        )
    return F.cross_entropy(output.reshape(-1, choices), labels.flatten() % choices)


def answer(network: nn.Module, inputs: Tensor, kind: torch.dtype, padded: bool = False) -> Tensor:
    """`kind` is the labels' dtype."""
    if defines(network, "answer"):
        return torch.as_tensor(network.answer(inputs))  # type: ignore[operator]
    output = _output(network, inputs)
    if kind.is_floating_point:
        return output
    best = output.argmax(dim=-1)
    if padded:
        best = best.masked_fill(best == output.shape[-1] - 1, -1)
    return unless_nan(best.bool() if kind == torch.bool else best, output.isnan().any(dim=-1))
