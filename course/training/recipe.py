"""A recipe: how one network is trained on one task."""

import dataclasses
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Generator, Tensor, nn

from course.data.generators import seeded
from course.limits import InputLimits
from course.task import Answer, Task, Trial
from course.training import objective
from course.training.machine import chance

Batch = tuple[Tensor, ...]  # the inputs, then their labels; each has one row a sample
LR = 3e-3  # for Adam, where a recipe names no optimiser
STEPS = 1000  # where it names no number


@dataclass(frozen=True)
class Recipe:
    """A task, a network and a schedule. `Recipe.for_task` makes one, and `dataclasses.replace` a variation."""

    name: str
    network: Callable[[], nn.Module]  # new, with its starting weights
    data: Callable[[int, Generator, int], Batch]  # (rows, generator, step); the step may choose the length
    loss: Callable[..., Tensor]  # (network, *batch)
    optimizer: Callable[[nn.Module], torch.optim.Optimizer]
    steps: int
    batch_size: int
    takes: InputLimits
    answer: Answer
    trials: tuple[Trial, ...] = ()
    warm_up: int = 30  # steps over which the learning rate rises
    decay: bool = True  # the rate falls in a straight line to zero at the end
    clip: float | None = 1.0  # a longer gradient is shortened to this
    fixed: int | None = None  # go round this many samples instead of making fresh ones
    validation_rows: int = 256
    mixed_precision: bool = False  # bfloat16 and TF32 in training, on CUDA only; unmeasured, so no recipe uses it
    task: Task | None = None

    @classmethod
    def for_task(cls, task: Task, network: Callable[[], nn.Module], name: str | None = None, **fields: Any) -> "Recipe":
        """Each field that is not given follows from the task."""
        if "answer" not in fields:
            kind = task.labels(task.inputs(2, task.train_sizes[0], seeded(0))).dtype
            fields["answer"] = functools.partial(objective.answer, kind=kind, padded=task.padded)
            samples = {n: task.inputs(2, n, seeded(0)) for n in {*task.train_sizes, *task.test_sizes}}
            like = InputLimits.like(samples)
            fields["takes"] = dataclasses.replace(fields.get("takes", task.takes or like), dtype=like.dtype)
        usual: dict[str, Any] = {
            "data": task.batch,
            "loss": functools.partial(objective.loss, padded=task.padded),
            "optimizer": lambda network: torch.optim.Adam(network.parameters(), lr=LR),
            "steps": STEPS,
            "batch_size": 128,
            "takes": task.takes,
            "trials": tuple(map(task.trial, task.test_sizes)),
        }
        return cls(name or task.name, network, task=task, **usual | fields)

    @property
    def on_task(self) -> bool:
        """Whether the network answers the task's inputs by itself, with no scaling or decoding of the recipe's."""
        return self.task is not None and getattr(self.answer, "func", None) is objective.answer

    def build(self, seed: int = 0) -> Any:
        """The network at its starting weights. PyTorch's global random stream is left as it was."""
        return build(self.network, seed)

    def at_size(self, n: int) -> "Recipe":
        """A recipe of one input size, changed to predict and be scored at another."""
        takes = dataclasses.replace(self.takes, shortest=n, longest=n)
        return dataclasses.replace(self, takes=takes, trials=(self.task.trial(n),) if self.task else ())


def build(network: nn.Module | Callable[[], nn.Module], seed: int = 0) -> nn.Module:
    """`network` itself, or what it makes under this seed if it is a class or a function."""
    if callable(network) and not isinstance(network, nn.Module):
        with chance(seed):
            network = network()
    if not isinstance(network, nn.Module):
        raise TypeError(f"a network should be an nn.Module, not {type(network).__name__}")
    return network
