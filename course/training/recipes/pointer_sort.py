"""A pointer network that sorts 5 to 50 real numbers."""

import torch
from torch import Generator, Tensor, nn

from course.data.scaling import to_unit_box
from course.limits import InputLimits
from course.models.pointer import PointerNetwork, decode, forced_scores, pointer_loss, unused
from course.tasks import sorting
from course.training.recipe import Batch, Recipe
from course.training.soap import Soap


@torch.no_grad()
def network() -> PointerNetwork:
    """The keys start from the embedded value alone, and not from what the encoder has read before it.

    The scores start at zero. Under the mask any score that falls with the value sorts, and a random one often does.
    """
    model = PointerNetwork(1, hidden=32, embedding=16)
    model.score.v.weight.zero_()
    model.key.weight[:, :32] = 0
    return model


def optimizer(model: nn.Module, lr: float = 1e-2) -> Soap:
    """Telling close values apart takes huge scores, so v moves fast. Decay keeps the input's order out of the keys."""

    def settings(name: str) -> dict[str, float]:
        if name.startswith("score"):
            return {"lr": 100 * lr}
        return {"lr": lr, "weight_decay": 3 if name.startswith("encoder") else 0.03}

    return Soap([{"params": [p], **settings(name)} for name, p in model.named_parameters()], refresh=20)


def data(rows: int, generator: Generator, step: int) -> Batch:
    values, positions = sorting.batch(rows, generator, step)
    return to_unit_box(values[..., None]), positions


def loss(model: PointerNetwork, items: Tensor, target: Tensor) -> Tensor:
    return pointer_loss(forced_scores(model, items, target, unused), target)


def answer(model: PointerNetwork, values: Tensor) -> Tensor:
    return decode(model, to_unit_box(values[..., None]), values.shape[1], unused)


PUBLISHED = {5: 0.94, 10: 0.57, 15: 0.10}  # the best model of Vinyals, Bengio and Kudlur (2016)
POINTER_SORT = Recipe.for_task(
    sorting,
    network,
    "pointer-sort",
    data=data,
    loss=loss,
    optimizer=optimizer,
    steps=30_000,
    batch_size=32,
    takes=InputLimits(1, 10_000),
    answer=answer,
    trials=(
        *(sorting.trial(n, 10_000, {"arrays right": share}) for n, share in PUBLISHED.items()),
        *(sorting.trial(n, 5000) for n in (50, 200)),
    ),
)
RECIPES = [POINTER_SORT]
