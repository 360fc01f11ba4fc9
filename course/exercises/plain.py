"""Plain data as JSON: all that passes between an answer to a private exercise and its judge.

Unlike unpickling, unpacking runs no code, whoever wrote the input.
"""

import io
from base64 import b64decode, b64encode
from typing import Any

import numpy as np
import torch

from course.exercises.compare import kind
from course.exercises.exercise import Mistake

COLLECTIONS = {collection.__name__: collection for collection in (list, tuple, set, frozenset)}
DTYPES = {str(value): value for value in vars(torch).values() if isinstance(value, torch.dtype)}


class NotPlain(Mistake):
    def __init__(self, value: Any) -> None:
        super().__init__(
            f"Arguments and results cannot hold {kind(value)}. "
            "Use numbers, text, tensors and arrays, or lists, tuples, sets and dicts of those."
        )


def pack(value: Any) -> Any:
    """What `json` can write. A subclass, such as a named tuple, becomes its plain base class."""
    if isinstance(value, torch.Tensor):
        numbers = value.float() if value.dtype == torch.bfloat16 else value  # which NumPy lacks
        return ["tensor", pack(numbers.numpy(force=True)), str(value.dtype), value.requires_grad]
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        np.save(file := io.BytesIO(), value, allow_pickle=False)
        return ["array", b64encode(file.getvalue()).decode(), isinstance(value, np.generic)]
    if value is None or isinstance(value, bool | float | str):
        return value
    if isinstance(value, int):  # Python refuses to write a very long number in decimal
        return value if value.bit_length() < 64 else ["int", hex(value)]
    if isinstance(value, dict):
        return ["dict", [pack(item) for item in value.items()]]
    for name, collection in COLLECTIONS.items():
        if isinstance(value, collection):
            return [name, [pack(part) for part in value]]
    raise NotPlain(value)


def unpack(packed: Any) -> Any:
    match packed:
        case None | int() | float() | str():
            return packed
        case ["tensor", numbers, str(dtype), bool(has_gradient)] if dtype in DTYPES:
            tensor = torch.from_numpy(unpack(numbers)).to(DTYPES[dtype])
            return tensor.contiguous().requires_grad_(has_gradient)
        case ["array", str(text), bool(is_scalar)]:
            array = np.lib.format.read_array(io.BytesIO(b64decode(text)), allow_pickle=False)
            return array[()] if is_scalar else array
        case ["int", str(text)]:
            return int(text, 16)
        case ["dict", list(items)]:
            return dict(map(unpack, items))
        case [str(name), list(parts)] if name in COLLECTIONS:
            return COLLECTIONS[name](map(unpack, parts))
    raise ValueError("this is not packed data")
