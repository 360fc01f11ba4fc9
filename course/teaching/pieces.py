"""Put pieces of the lesson and of a learner's cells together as the cells of a notebook that runs."""

import copy
import re
from dataclasses import dataclass
from itertools import groupby

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from course.teaching.editions import LESSON_ID
from course.teaching.names import code_of, defined, statements, used
from course.teaching.notebooks import digest

DEFINITION = re.compile(r"def |class |@")
MARKS = {"tags", "nbgrader"}  # the metadata that says what a cell is for
BORROWED = "# From the earlier lesson, because the next cell uses it."


@dataclass
class Piece:
    """Text for the new notebook. Neighbours that come from one cell are joined again."""

    cell: NotebookNode
    text: str
    stands_for: NotebookNode | None = None  # the lesson's cell whose id and metadata it takes
    theirs: bool = True


def fresh(cell: NotebookNode) -> Piece:
    return Piece(cell, cell.source, cell, theirs=False)


def join(pieces: list[Piece], lesson: list[NotebookNode]) -> list[tuple[NotebookNode, bool]]:
    """The cells, and whether each is the learner's."""
    cells, own = [], []
    for _, run in groupby(pieces, lambda piece: id(piece.cell)):
        some = list(run)
        cell, text = copy.deepcopy(some[0].cell), "".join(piece.text for piece in some)
        if text != cell.source:  # its outputs, and its being folded, belonged to the whole
            cell.update(source=text.strip("\n"), metadata=NotebookNode())
            cell.update({"outputs": [], "execution_count": None} if cell.cell_type == "code" else {})
        roles = [piece.stands_for for piece in some if piece.stands_for]
        roles = [role for role in roles if role.cell_type == cell.cell_type]
        if role := max(roles, key=lambda role: "answer" in role.metadata.get("tags", []), default=None):
            marks = {key: value for key, value in role.metadata.items() if key in MARKS}
            cell.update(id=role.id, metadata=NotebookNode(unmarked(cell) | marks))
        else:
            own.append(cell)
        cells.append((cell, some[0].theirs))
    name_apart(own, lesson)
    return cells


def borrow(cells: list[tuple[NotebookNode, bool]], old: list[str]) -> tuple[list[NotebookNode], list[str]]:
    """Put the dropped imports, functions and constants that the learner's cells need above the first to need each.

    Returns the cells, and the other names that they now lack.
    """
    have, before = defined(code_of([cell for cell, _ in cells])), statements(old)
    result, undefined = [], []
    for cell, theirs in cells:
        wanted, needed = used(statements(code_of([cell]))) if theirs else set[str](), set[int]()
        while missing := sorted(wanted - have):
            have.add(name := missing[0])
            for place in [place for place, statement in enumerate(before) if name in statement.binds][-1:]:
                statement = before[place]
                if statement.is_import or DEFINITION.match(statement.source) or statement.source and name.isupper():
                    needed.add(place)
                    wanted |= used([statement])
                else:
                    undefined.append(name)
        if needed:
            result.append(new_code_cell("\n".join([BORROWED, *(before[place].source for place in sorted(needed))])))
        result.append(cell)
    return result, undefined


def name_apart(cells: list[NotebookNode], lesson: list[NotebookNode]) -> None:
    """Give each cell an id of its own. A copy loses its nbgrader mark, since a repeated one stops nbgrader."""
    taken = {grade_id(cell) for cell in lesson} - {""}
    for count, cell in enumerate(cells):
        if not re.fullmatch(r"[\w-]{1,64}", cell.id, re.ASCII) or LESSON_ID.fullmatch(cell.id) or cell.id in taken:
            cell.id = f"yours-{digest([cell.source, count])}"
        if grade_id(cell) in taken:
            cell.metadata = NotebookNode(unmarked(cell))
        taken |= {cell.id, grade_id(cell)} - {""}


def grade_id(cell: NotebookNode) -> str:
    marks = cell.metadata.get("nbgrader")
    return str(marks.get("grade_id", "")) if isinstance(marks, dict) else ""


def unmarked(cell: NotebookNode) -> dict[str, object]:
    return {key: value for key, value in cell.metadata.items() if key not in MARKS}
