"""What a network computes on a few fixed inputs, and whether another network computes the same.

A record is a dict. `batches` and `losses` go together, as do `inputs` and `answers`; either pair may be missing.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn

from course.models.weights import load_weights
from course.predictor import Predictor
from course.training.machine import chance, precision
from course.training.recipe import Batch, Recipe
from course.training.storage import snapshot

Outputs = dict[str, Any]
NUDGE, NUDGES = 1e-6, 4  # each weight is moved by this share of itself, which is about ten roundings, so many times


def record(recipe: Recipe, network: nn.Module, batches: list[Batch], inputs: list[Tensor], dropout: bool) -> Outputs:
    """The loss on each batch, in train mode if `dropout`, and the answers to each of `inputs`."""
    asked = {"torch": str(torch.__version__), "batches": batches, "inputs": inputs, "dropout": dropout}
    with _on_cpu(network):
        found = _compute(recipe, network, asked, seed=0)
    return asked | {"losses": found[: len(batches)], "answers": found[len(batches) :]}


def agree(stored: Outputs, recipe: Recipe, network: nn.Module) -> bool:
    """Whether `network` computes what is on record, but for rounding.

    Machines round differently, and some networks magnify that a thousandfold. So the tolerance is measured: it is how
    far this network's outputs move when its weights are nudged. One answer in eight may also tip a near tie.
    """
    wanted = [torch.as_tensor(each) for each in (*stored["losses"], *stored.get("answers", []))]
    other_torch = stored["torch"] != str(torch.__version__)  # it may draw other samples from the same seed
    with _on_cpu(network):
        try:
            found = _compute(recipe, network, stored, seed=0)
        except Exception:  # whatever keeps it from doing what the recorded network did
            return False
        if any(old.shape != new.shape for old, new in zip(wanted, found, strict=True)):
            return False
        wobbles = [torch.zeros(()) for _ in found]
        for seed in range(1, NUDGES + 1):
            if all(map(_close, wanted, found, wobbles)):
                break
            nudged = _compute(recipe, network, stored, seed * other_torch, nudge=seed)
            wobbles = [_gaps(old, new).maximum(most) for old, new, most in zip(found, nudged, wobbles)]
    return all(map(_close, wanted, found, wobbles))


def same_tensors(first: Any, second: Any) -> bool:
    """Whether two sequences of tensors, or two tensors row by row, are equal but for the last bits."""
    return len(first) == len(second) and all(
        old.shape == new.shape and old.double().allclose(new.double(), rtol=1e-5, atol=1e-6, equal_nan=True)
        for old, new in zip(first, second)
    )


def changed(before: Any, make: Callable[[], Any]) -> bool:
    """Whether `make` gives other tensors than it did. If it gives others at each call, that shows no change."""
    now = make()
    return not same_tensors(before, now) and same_tensors(now, make())


def _rows(tensor: Tensor) -> Tensor:
    """With a column of zeros, since an answer may be empty. NaN and infinity become numbers that equal themselves."""
    rows = torch.atleast_1d(tensor).double().nan_to_num(1e30, 2e30, -2e30)
    return nn.functional.pad(rows.unsqueeze(-1).flatten(1), (0, 1))


def _gaps(first: Tensor, second: Tensor) -> Tensor:
    """The largest difference in each row."""
    if first.shape != second.shape:  # a near tie has changed the length of the longest answer
        return torch.zeros(())
    return (_rows(first) - _rows(second)).abs().amax(dim=1)


def _close(wanted: Tensor, found: Tensor, wobble: Tensor) -> bool:
    sizes = _rows(wanted).abs()
    tolerance = 1e-7 + 1e-5 * sizes.where(sizes < 1e30, 0).amax(dim=1) + 4 * wobble
    return bool((_gaps(wanted, found) > tolerance).double().mean() <= 1 / 8)


@contextlib.contextmanager
def _on_cpu(network: nn.Module) -> Iterator[None]:
    device = next(network.parameters()).device
    try:
        network.cpu()
        yield
    finally:
        network.to(device)


@torch.no_grad()
def _compute(recipe: Recipe, network: nn.Module, asked: Outputs, seed: int, nudge: int = 0) -> list[Tensor]:
    """The network is left as it was."""
    model, weights = Predictor(recipe, network), snapshot(network)
    try:
        with chance(nudge):
            for parameter in network.parameters() if nudge else ():
                parameter.mul_(1 + NUDGE * torch.randn(parameter.shape))
        with model.evaluating(), precision(mixed=False), chance(seed):
            network.train(asked.get("dropout", False))
            losses = [recipe.loss(network, *(part.clone() for part in batch)).reshape(()) for batch in asked["batches"]]
            return [*losses, *map(model.predict, asked.get("inputs", []))]
    finally:
        load_weights(network, weights)
