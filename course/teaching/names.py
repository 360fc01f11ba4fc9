"""Which names a notebook's code sets, uses and checks. Nothing is run."""

import builtins
import contextlib
import importlib
import re
from collections.abc import Iterable
from dataclasses import replace

from nbformat import NotebookNode

from course.teaching.grading.cells import Statement, read_cell

CHECK = re.compile(r"""^(?:\w+ *= *)?check(?:_examples)?\(["'](\w+)["']""", re.MULTILINE)


def code_of(cells: list[NotebookNode]) -> list[str]:
    return [cell.source for cell in cells if cell.cell_type == "code"]


def statements(code: list[str]) -> list[Statement]:
    return [replace(statement, cell=place) for place, text in enumerate(code) for statement in read_cell(text)]


def used(found: Iterable[Statement]) -> set[str]:
    return {name for statement in found for name in statement.uses_now | statement.uses_later}


def defined(code: list[str]) -> set[str]:
    names = set(dir(builtins)).union(*(statement.binds for text in code for statement in read_cell(text)))
    for module in re.findall(r"^from (course\.lessons\.lesson\d\d) import \*", "\n".join(code), re.MULTILINE):
        with contextlib.suppress(ModuleNotFoundError):
            names.update(importlib.import_module(module).__all__)
    return names
