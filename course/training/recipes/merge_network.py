"""One learned filter on merge wiring, trained on arrays of 2 and then of 8 real numbers."""

import torch
from torch import Generator, Tensor, nn

from course.data.generators import reals
from course.data.scaling import to_unit_box
from course.limits import InputLimits
from course.metrics import msee
from course.models.merge_network import MergeNetwork
from course.tasks import sorting_signed
from course.training.recipe import Batch, Recipe

PAIRS_FIRST = 60  # steps; on long arrays a young filter can settle for pulling every value toward the mean


def data(rows: int, generator: Generator, step: int) -> Batch:
    values = 2 * reals(rows, 2 if step < PAIRS_FIRST else 8, generator) - 1
    return values, values.sort().values


def loss(network: nn.Module, values: Tensor, target: Tensor) -> Tensor:
    return msee(network(values), target)


def answer(network: nn.Module, values: Tensor) -> Tensor:
    """The network sees each row stretched from -1 to 1, and its answer is stretched back in float64."""
    low, high = values.amin(dim=1, keepdim=True) / 2, values.amax(dim=1, keepdim=True) / 2  # halved against overflow
    return (low + high) + (high - low) * network(to_unit_box(values[..., None])[..., 0])


MERGE_NETWORK = Recipe.for_task(
    sorting_signed,
    MergeNetwork,
    "merge-network",
    data=data,
    loss=loss,
    optimizer=lambda network: torch.optim.Adam(network.parameters(), lr=0.05, betas=(0.8, 0.999)),
    steps=400,
    batch_size=64,
    takes=InputLimits(1, 10_000, chunk=2**18),
    answer=answer,
    trials=tuple(sorting_signed.trial(n, 10_000 if n < 100 else 1000) for n in sorting_signed.test_sizes),
)
RECIPES = [MERGE_NETWORK]
