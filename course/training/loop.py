"""The loop that trains every model in the course."""

from collections.abc import Callable, Iterable

from torch import Tensor, nn
from torch.optim import Optimizer


def training_loop(
    network: nn.Module,
    batch_at: Callable[[int], tuple[Tensor, ...]],
    loss_of: Callable[..., Tensor],
    optimizer: Optimizer,
    schedule: Iterable[tuple[int, float]],
    after_step: Callable[[Tensor], None],
    clip: float | None = 1.0,
) -> None:
    """`schedule` gives each step's number, and its share of the peak learning rate."""
    for step, share in schedule:
        for group in optimizer.param_groups:
            group["lr"] = share * group.setdefault("peak_lr", group["lr"])
        network.train()
        loss = loss_of(network, *batch_at(step))
        optimizer.zero_grad()
        loss.backward()
        if clip:  # shorten a gradient that is longer than this
            nn.utils.clip_grad_norm_(network.parameters(), clip)
        optimizer.step()
        after_step(loss.detach())  # curves, validation and checkpoints
