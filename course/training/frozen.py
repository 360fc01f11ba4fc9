"""The parts of a network that training must leave as they are."""

from torch import nn
from torch.optim import Optimizer


def frozen_parts(network: nn.Module, optimizer: Optimizer) -> list[nn.Module]:
    """The parts that were put in eval mode and have no weight to train. In train mode a batch norm would still learn.

    If the whole network is in eval mode, as `fit` returns it, a part with no weights, such as dropout, is not frozen.
    """
    trained = {weight for group in optimizer.param_groups for weight in group["params"] if weight.requires_grad}
    resting = [(part, set(part.parameters())) for part in network.modules() if not part.training]
    return [part for part, weights in resting if not weights & trained and (weights or network.training)]
