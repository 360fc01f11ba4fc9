"""The device that training runs on, and the process-wide settings that it borrows."""

import contextlib
import itertools
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch

CPU = torch.device("cpu")


def choose_device(name: str | torch.device) -> torch.device:
    """ "auto" is CUDA if it works, and otherwise the CPU. Apple's MPS must be asked for: its results differ."""
    if name == "auto":
        try:
            return choose_device("cuda" if torch.cuda.is_available() else "cpu")
        except ValueError as error:
            warnings.warn(f"Using the CPU, since {error}", stacklevel=2)
            return torch.device("cpu")
    present = {"cpu": True, "cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    kind, _, index = str(name).partition(":")
    if kind not in present or (index and not index.isdigit()):
        raise ValueError(f"the device should be auto, cpu, cuda, cuda:N or mps, not {name!r}")
    if not present[kind] or (kind == "cuda" and int(index or 0) >= torch.cuda.device_count()):
        raise ValueError(f"this machine has no {name} device; use auto or cpu")
    try:
        torch.ones(1, device=name).add(1).item()  # an old card can be "available" and have no kernels in this build
    except (RuntimeError, AssertionError) as error:
        raise ValueError(f"torch {torch.__version__} cannot run on this {name} device: {error}") from None
    return torch.device(name)


def in_mixed_precision(loss: Callable[..., torch.Tensor], device: torch.device) -> Callable[..., torch.Tensor]:
    """`loss`, computed in bfloat16 on a CUDA device that has it."""
    half = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast("cuda", torch.bfloat16)(loss) if half else loss


def _switches() -> list[tuple[Callable[[], Any], Callable[[Any], None], Any]]:
    """How to read and set each of torch's precision switches, and its value for full float32. The older come first."""
    backends: Any = torch.backends
    owners = [(backends.cudnn, "allow_tf32", False), (backends.cuda.matmul, "fp32_precision", "ieee")]
    for library, kind in itertools.product((backends.cudnn, backends.mkldnn), ("conv", "rnn", "matmul")):
        owners.append((getattr(library, kind, None), "fp32_precision", "ieee"))
    return [
        (torch.get_float32_matmul_precision, torch.set_float32_matmul_precision, "highest"),
        *((partial(getattr, owner, name), partial(setattr, owner, name), full) for owner, name, full in owners),
    ]


@contextlib.contextmanager
def precision(mixed: bool) -> Iterator[None]:
    """Unless `mixed`, forbid TF32, which rounds to ten bits and which cuDNN uses by default, and its like on a CPU."""
    before = []
    for read, write, full in [] if mixed else _switches():
        # An old torch lacks the newer switches, and a new one refuses to read the older once a newer one is set.
        with contextlib.suppress(AttributeError, RuntimeError):
            before.append((read, write, full, read()))
    for _, write, full, value in before:
        if value not in (full, "none"):
            write(full)
    try:
        yield
    finally:
        for read, write, _, value in before:
            with contextlib.suppress(RuntimeError):
                if read() == value:
                    continue
            write(value)


def seed_chance(seed: int, device: torch.device) -> None:
    """Seed dropout and sampling. `torch.manual_seed` visits every kind of GPU, which would slow a CPU's small steps."""
    (torch.default_generator if device.type == "cpu" else torch).manual_seed(seed)


@contextlib.contextmanager
def chance(seed: int, device: torch.device = CPU) -> Iterator[None]:
    """Seed PyTorch's global random stream, and afterwards put it back as it was."""
    gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
    with torch.random.fork_rng(devices=gpus):
        seed_chance(seed, device)
        yield


@contextlib.contextmanager
def training_settings(mixed: bool = False) -> Iterator[None]:
    """Also treat the tiniest floats as zero: a sharp softmax makes many, and a CPU is slow with them."""
    with chance(0), precision(mixed):
        torch.set_flush_denormal(True)
        try:
            yield
        finally:
            torch.set_flush_denormal(False)
