"""The kernels that take integers on a CPU, but not on CUDA.

`@`, `einsum`, `F.linear`, `tensordot` and the rest all end in a few kernels, so those are watched in place of the
spellings. An `einsum` that only multiplies elementwise reaches none of them, and works on CUDA too.
"""

from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

# As listed in torch's own table of operators, torch.testing._internal.common_methods_invocations.
PRODUCTS = {"mm", "bmm", "mv", "dot", "vdot", "addmm", "addmv", "addbmm", "baddbmm", "_trilinear"}
POOLS = {"avg_pool2d", "avg_pool3d", "max_pool2d_with_indices", "max_pool3d_with_indices"}
FLOATS_ONLY = {
    **dict.fromkeys(PRODUCTS, "matrix product"),
    **dict.fromkeys(POOLS, "pooling"),
    "convolution": "convolution",
}
LACKING = "CUDA has no"


def is_integer(tensor: Tensor) -> bool:
    """Booleans count as integers."""
    return not (tensor.is_floating_point() or tensor.is_complex())


class CudaKernels(TorchDispatchMode):
    """Inside `with CudaKernels():`, a kernel that CUDA lacks for integers raises."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or the first use would import the compiler, which takes seconds

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kind, kwargs = FLOATS_ONLY.get(func.overloadpacket.__name__.removesuffix("_")), kwargs or {}
        if kind and is_integer(args[0]):
            exact = " Or multiply with `*` and add up with `.sum`." * (kind == "matrix product")
            raise NotImplementedError(
                f"{LACKING} {kind} of integers or booleans, and this is {args[0].dtype}. "
                f"Convert with `.float()` first, and back with `.round().long()`.{exact}"
            )
        if torch.is_inference_mode_enabled():  # there, torch has not yet split a call into kernels
            with self:
                if (result := func.decompose(*args, **kwargs)) is not NotImplemented:
                    return result
        return func(*args, **kwargs)
