"""A pointer with beam search for the travelling salesman, trained on pieces of short tours."""

import dataclasses
import functools

import torch
from torch import Generator, Tensor

from course import tasks
from course.algorithms.tours import tour_length
from course.data.generators import seeded
from course.data.scaling import to_unit_box
from course.limits import InputLimits
from course.models.pointer import pick
from course.models.tours import PathPointer, beam_search, next_point
from course.task import Trial
from course.tasks.tour import short_tours
from course.training.label_cache import LabelCache
from course.training.recipe import Batch, Recipe
from course.training.soap import Soap

WIDTH = 16
TOURS = LabelCache(short_tours, tasks.tours.train_sizes, batches=3000)


def data(rows: int, generator: Generator, step: int) -> Batch:
    """Any piece of a shortest tour is a shortest path between its ends. The longest pieces end where they began."""
    points, tours = TOURS.turned(rows, generator, step)
    n, device = points.shape[1], generator.device
    host = generator if device.type == "cpu" else seeded(generator.initial_seed())  # a GPU's number means a wait
    count = int(torch.randint(n // 3 + 1, n + 2, (), generator=host))
    places = torch.randint(n, (rows, 1), generator=generator, device=device) + torch.arange(count, device=device)
    return (pick(points, tours.gather(1, places % n)),)


def loss(model: PathPointer, paths: Tensor) -> Tensor:
    """The paths need no shuffling, since the network cannot tell the order of the points between the ends.

    Only an end's choice is used in `predict`. Asking every point for its neighbours teaches more at the same cost.
    """
    chances = model(paths)
    onward, back = chances.diagonal(1, 1, 2), chances.diagonal(-1, 1, 2)
    return -(onward[:, 0] + back[:, -1]).mean() / 2 - (onward[:, 1:] + back[:, :-1]).mean()


def answer(model: PathPointer, points: Tensor, width: int = WIDTH) -> Tensor:
    """The shortest tour in the last beam. Lengths are rounded so that a tour ties with its reverse."""
    batch, n, _ = points.shape
    home = torch.zeros(batch, 1, 1, dtype=torch.long, device=points.device)
    scaled = to_unit_box(points)
    tours = beam_search(functools.partial(next_point, model, scaled), home, n, width)
    lengths = torch.stack([tour_length(scaled.double(), tour) for tour in tours.unbind(dim=1)], dim=1).float()
    return pick(tours, lengths.argmin(dim=1, keepdim=True))[:, 0]


def trials(n: int, rows: int, published: float) -> tuple[Trial, Trial]:
    """The published figure is that of Vinyals, Fortunato and Jaitly (2015), who also used beam search."""
    beam = tasks.tours.trial(n, rows, {"tour length": published})
    greedy = functools.partial(answer, width=1)
    return beam, dataclasses.replace(beam, label=f"n = {n}, greedy", published={}, answer=greedy)


POINTER_TSP = Recipe.for_task(
    tasks.tours,
    PathPointer,
    "pointer-tsp",
    data=data,
    loss=loss,
    optimizer=lambda model: Soap(model.parameters(), lr=6e-3, betas=(0.9, 0.99), refresh=20),
    steps=26_000,
    batch_size=48,
    takes=InputLimits(1, 100, dims=(2,), chunk=128),
    answer=answer,
    trials=(*trials(10, 1000, 2.87), *trials(20, 1000, 3.88)),
)
RECIPES = [POINTER_TSP]
