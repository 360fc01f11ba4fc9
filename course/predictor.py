"""A trained network behind one careful method, `predict`."""

import contextlib
import copy
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from course.fast.swap import with_fast_layers
from course.training.machine import precision
from course.training.recipe import Recipe


class Predictor(nn.Module):
    """`network` with its recipe's validation, scaling and decoding. `card` holds its training history and scores."""

    def __init__(self, recipe: Recipe, network: nn.Module, card: dict[str, Any] | None = None) -> None:
        super().__init__()
        self.recipe, self.network, self.card = recipe, network, card or {}

    def forward(self, batch: Any, lengths: Any = None) -> Tensor:
        return self.predict(batch, lengths)

    @contextlib.contextmanager
    def evaluating(self) -> Iterator[None]:
        """Eval mode, and then each layer's own mode again."""
        modes = {layer: layer.training for layer in self.modules()}
        self.eval()
        try:
            yield
        finally:
            for layer, mode in modes.items():
                layer.training = mode

    @torch.no_grad()
    def predict(self, batch: Any, lengths: Any = None) -> Tensor:
        """The answer to each row of `batch`, from the input alone, on the network's device.

        With `lengths`, only the first `lengths[row]` entries of a row count. Shorter answers are padded: values with
        0, and positions with -1.
        """
        takes, weight = self.recipe.takes, next(self.parameters())
        rows, counts = takes.check(batch, lengths)
        if weight.device.type == "mps" and takes.dtype == torch.float64:  # which Apple's GPUs lack
            on_cpu = Predictor(self.recipe, copy.deepcopy(self.network).cpu())
            answers = on_cpu.predict(rows, counts)
            return (answers.float() if answers.is_floating_point() else answers).to(weight.device)

        def narrow(_: nn.Module, given: tuple) -> tuple:
            """A recipe may scale its inputs in float64, but a network reads them in the precision of its weights."""
            return tuple(x.to(weight.dtype) if getattr(x, "dtype", None) == torch.float64 else x for x in given)

        parts = []
        with self.evaluating(), precision(mixed=False):
            network = with_fast_layers(self.network)
            with contextlib.nullcontext() if self.recipe.on_task else network.register_forward_pre_hook(narrow):
                for n in counts.unique().tolist():
                    for chosen in (counts == n).nonzero()[:, 0].split(max(1, takes.chunk // n)):
                        inputs = rows[chosen][takes.cut(n)].to(takes.dtype).to(weight.device)
                        parts.append((chosen, self.recipe.answer(network, inputs)))
        # An answer that grows with n is as wide as the padded batch's would be.
        return _together(parts, len(rows), spare=0 if takes.stops else takes.length(rows) - int(counts.max()))


def _together(parts: list[tuple[Tensor, Tensor]], rows: int, spare: int) -> Tensor:
    """One padded tensor, from pairs of row numbers and their answers."""
    first, shape = parts[0][1], [max(sizes) for sizes in zip(*(part.shape[1:] for _, part in parts))]
    first = next((part for _, part in parts if part.is_floating_point()), first)  # a choice may have been lost to NaN
    shape[:1] = [width + spare for width in shape[:1]]
    answers = first.new_full((rows, *shape), -1 if first.is_signed() and not first.is_floating_point() else 0)
    for chosen, part in parts:
        if part.shape[:1] != chosen.shape:
            raise ValueError(f"{len(chosen)} inputs should get one answer each, not shape {tuple(part.shape)}")
        corner: list[Tensor | slice] = [chosen, *map(slice, part.shape[1:])]
        answers[tuple(corner)] = part.to(answers.dtype)
    return answers
