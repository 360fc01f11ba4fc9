"""A problem: how to sample it, solve it and score an answer. It knows no network."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import torch
from torch import Generator, Tensor

from course.data.generators import seeded
from course.limits import InputLimits

Score = Callable[[Tensor, Tensor], Mapping[str, Tensor]]  # (inputs, answers) -> for each metric, a score a row
Answer = Callable[[Any, Tensor], Tensor]  # (network, checked inputs of one length) -> what `predict` returns

# Training draws from seeds below 2**31, and testing from TEST_SEED up to 2**32, past which PyTorch's seeds repeat.
VALIDATION_SEED = 2**31 + 1
TEST_SEED = 2**31 + 2


@dataclass(frozen=True)
class Trial:
    """One set of test inputs, and how answers to them are scored."""

    label: str
    rows: int
    inputs: Callable[[int, Generator], Tensor]
    score: Score
    blind: Callable[[Tensor], Tensor]  # answers that ignore the inputs
    published: Mapping[str, float] = field(default_factory=dict)
    answer: Answer | None = None  # another way of answering than `predict`, which the label must name
    seen: bool = False  # the inputs come from the run's own fixed training set instead
    solve: Callable[[Tensor], Tensor] | None = None  # the right answers, whose scores show which way is better


@dataclass(frozen=True)
class Task:
    """`sample(rows, n, generator)` makes inputs of size n, and `solve(inputs)` their labels: one row a sample.

    `score(inputs, answers)` gives a dict of metrics, each with one number a row. Training takes `train_sizes` in turn,
    and each of `test_sizes` is scored by itself.
    """

    name: str
    sample: Callable[[int, int, Generator], Tensor]
    solve: Callable[[Tensor], Tensor]
    score: Score
    train_sizes: Sequence[int]
    test_sizes: Sequence[int]
    blind: Callable[[Tensor], Tensor] | None = None  # by default, the right answer to another input
    _: KW_ONLY
    takes: InputLimits | None = None  # what `predict` accepts; by default, any size of what `sample` makes
    test_rows: int = 1000
    padded: bool = False  # short labels end in -1s, for which a network gives one more score, the last
    on_device: bool = False  # `sample` and `solve` can work on the generator's device, so nothing need be copied

    def __post_init__(self) -> None:
        for name in "sample", "solve", "score":
            if not callable(function := getattr(self, name)):
                raise TypeError(f"a task's {name} should be a function, not {type(function).__name__}")
        for name in "train_sizes", "test_sizes":
            given = getattr(self, name)
            sizes = torch.as_tensor(given).reshape(-1)
            if not len(sizes) or sizes.is_floating_point() or sizes.min() < 1:
                raise ValueError(f"{name} should list positive whole numbers, such as [5, 10], but it is {given!r}")
            object.__setattr__(self, name, tuple(sizes.tolist()))

    def inputs(self, rows: int, n: int, generator: Generator) -> Tensor:
        return torch.as_tensor(self.sample(rows, n, generator))

    def check_size(self, n: int, takes: InputLimits) -> None:
        """Refuse a size that is past the limits, without making an input of that size."""
        small = min(*self.train_sizes, takes.longest)
        if n > takes.longest and takes.length(self.inputs(2, small, seeded(0))) == small:  # or else n is no length
            takes.check_length(n)

    def labels(self, inputs: Tensor) -> Tensor:
        labels = self.solve(inputs.clone())  # a solver may sort in place
        if hasattr(labels, "values") and isinstance(getattr(labels, "indices", None), Tensor):
            raise ValueError("solve returned a pair. Take its .values or its .indices")
        return torch.as_tensor(labels)

    def scores(self, inputs: Tensor, answers: Tensor) -> dict[str, Tensor]:
        scores = self.score(inputs, answers)
        if not isinstance(scores, Mapping) or not scores:
            raise ValueError(f'score should return a dict such as {{"right": ...}}, not this {type(scores).__name__}')
        found = {metric: torch.as_tensor(each) for metric, each in scores.items()}
        for metric, each in found.items():
            if each.shape != (len(inputs),):
                raise ValueError(
                    f"score should give one number a row, so shape ({len(inputs)},) for {len(inputs)} rows, "
                    f"but its {metric!r} has shape {tuple(each.shape)}"
                )
        return found

    def blind_answers(self, inputs: Tensor) -> Tensor:
        return torch.as_tensor(self.blind(inputs)) if self.blind else self.labels(inputs).roll(1, dims=0)

    def batch(self, rows: int, generator: Generator, step: int) -> tuple[Tensor, Tensor]:
        """The inputs and labels for one step of training, on the generator's device."""
        device, n = generator.device, self.train_sizes[step % len(self.train_sizes)]
        at_home = self.on_device or device.type == "cpu"
        inputs = self.inputs(rows, n, generator if at_home else seeded(generator.initial_seed()))
        labels = self.labels(inputs)
        return inputs.to(device), (labels.float() if labels.is_floating_point() else labels.long()).to(device)

    def trial(self, n: int, rows: int | None = None, published: Mapping[str, float] | None = None) -> Trial:
        def inputs(count: int, generator: Generator) -> Tensor:
            return self.inputs(count, n, generator)

        label, count = f"n = {n}", rows or self.test_rows
        return Trial(label, count, inputs, self.scores, self.blind_answers, published or {}, solve=self.labels)
