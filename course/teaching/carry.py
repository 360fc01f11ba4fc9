"""Carry a learner's answers, cells and edits from their notebook into the present lesson. Nothing is run."""

import copy
import re
from collections import defaultdict
from dataclasses import dataclass, field

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from course.teaching.editions import Edition, Original, exercise_id, lines_of, mark, original
from course.teaching.names import CHECK, code_of, defined, statements, used
from course.teaching.parts import Part, take_apart
from course.teaching.pieces import Piece, borrow, fresh, join
from course.teaching.places import arrange, counterparts, moved_parts

HEADING = re.compile(r"\A# Exercise \d+ of \d+.*\n(# .*\n)*")
SWITCH = re.compile(r"^FULL *=.*", re.MULTILINE)
BOTH = (
    "*The cell above is your version of the one before it, which the lesson has since changed. "
    "Both run, so delete the one that you do not want.*"
)
QUOTED = "*You wrote, in the lesson's text:*\n\n"


@dataclass
class Carried:
    """The new notebook, and what to tell the learner. A cell is named by its first line."""

    notebook: NotebookNode
    answers: list[str] = field(default_factory=list)
    retired: list[str] = field(default_factory=list)  # exercises that the lesson no longer sets
    added: int = 0
    edited: int = 0
    doubled: list[str] = field(default_factory=list)  # the lesson changed the cell too, so both versions stand
    moved: list[str] = field(default_factory=list)
    restored: list[str] = field(default_factory=list)
    undefined: list[str] = field(default_factory=list)  # names that the learner's code uses and the lesson has dropped


def carry(old: NotebookNode, present: NotebookNode, edition: Edition) -> Carried:
    new = copy.deepcopy(present)
    result = Carried(new)
    parts = take_apart([cell for cell in old.cells if lines_of(cell.source)], edition)
    groups = defaultdict[Original, list[Part]](list)
    for part in parts:
        if part.origin:
            groups[part.origin].append(part)
    slots, moved = counterparts(groups, new.cells), moved_parts(parts, edition)
    retired = retired_in_use(parts, new.cells)

    pieces = {part: [Piece(part.cell, part.text)] for part in parts}
    staying = {exercise_id(role, name) for role in ("answer", "check") for name in retired}
    for origin, group in groups.items():
        if origin.id not in staying:
            group.sort(key=lambda part: part in moved)
            cell = new.cells[slots[origin]] if origin in slots else None
            pieces |= merge(origin, group, cell, is_interleaved(origin, parts), result)
    missing = {place: cell for place, cell in enumerate(new.cells) if place not in slots.values()}
    placed = [((place, -1), [fresh(cell)]) for place, cell in missing.items()]
    placed += [(position, pieces[part]) for part, position in arrange(parts, slots, moved).items()]
    in_order = [piece for _, some in sorted(placed, key=lambda entry: entry[0]) for piece in some]

    exercises = CHECK.findall("\n".join(code_of(new.cells)))
    written = defined([part.text for part in parts if part.typed and part.cell.cell_type == "code"])
    result.answers, result.retired = [name for name in exercises if name in written], retired
    result.added = sum(not part.origin for part in parts)
    result.moved = [title(part.text) for part in parts if part in moved and pieces[part]]
    result.restored = [title(cell.source) for cell in missing.values() if original(cell) in edition]
    new.cells, result.undefined = borrow(join(in_order, new.cells), code_of(old.cells))
    new.metadata.update({key: value for key, value in old.metadata.items() if key not in ("course", "widgets")})
    return result


def title(text: str) -> str:
    return text.strip().partition("\n")[0].strip()[:60]


def retired_in_use(parts: list[Part], cells: list[NotebookNode]) -> list[str]:
    """The exercises that the lesson no longer sets, and that the learner has answered or relies on."""
    code = [part for part in parts if part.cell.cell_type == "code"]
    typed = [part.text for part in code if part.typed]
    checked = {name for part in code for name in CHECK.findall(part.text) if "check_examples" not in part.text}
    given = defined(code_of(cells))
    wanted = defined(typed) | used(statements(typed)) - given
    return sorted(checked & wanted - set(CHECK.findall("\n".join(code_of(cells)))))


def is_interleaved(origin: Original, parts: list[Part]) -> bool:
    """Whether the learner's code runs between two statements of this cell, and so fits on neither side of it."""
    blocks = [block for part in parts if part.cell.cell_type == "code" for block in part.blocks]
    own = [place for place, block in enumerate(blocks) if block.origin == origin and not block.typed]
    return any(block.typed and statements([block.text]) for block in blocks[min(own, default=0) : max(own, default=0)])


def merge(
    origin: Original, group: list[Part], cell: NotebookNode | None, interleaved: bool, result: Carried
) -> dict[Part, list[Piece]]:
    """What becomes of the parts that were `origin`, now that the lesson has `cell` in its place, or nothing."""
    first, tags = group[0], set(cell.metadata.get("tags", []) if cell else [])
    typed = any(part.typed for part in group)
    # Statements that were only added can follow the new cell. A changed one needs the rest of its old cell.
    left = [block for part in group if part.cell.cell_type == origin.kind for block in part.blocks if not block.typed]
    changed = sum(block.known for block in left) < len(origin.lines)
    result.edited += typed and "answer" not in tags

    pieces = {part: [Piece(part.cell, part.text)] for part in group}
    if cell and not changed and not typed and first.text == first.cell.source and len(group) == 1:
        pieces[first] = [fresh(cell)]
    elif cell and (original(cell).lines == origin.lines or changed and tags & {"answer", "check"}):
        pieces[first] = [Piece(first.cell, renumbered(first.text, origin, cell), stands_for=cell)]
    elif not (typed and changed or interleaved and "install" not in tags) or origin.kind != "code" or "setup" in tags:
        return typed_only(group, cell)
    elif cell:
        pieces[first].insert(0, fresh(cell))
        pieces[group[-1]].append(fresh(new_markdown_cell(BOTH)))
        result.doubled.append(title(first.text))
    return pieces


def typed_only(group: list[Part], cell: NotebookNode | None) -> dict[Part, list[Piece]]:
    """The new cell, in the place of the old one's first line, and around it what the learner typed."""
    typed = [block for part in group for block in part.blocks if block.typed]
    switches = [block for block in typed if SWITCH.fullmatch(block.text.strip())]
    if cell and switches and SWITCH.search(cell.source):  # set below the set-up, FULL would seem to have two values
        cell.source = SWITCH.sub(lambda _: switches[-1].text.strip(), cell.source)
        typed.remove(switches[-1])
    pieces, waiting = {part: list[Piece]() for part in group}, [fresh(cell)] if cell else []
    for part in group:
        label = QUOTED if part.cell.cell_type == "markdown" else ""
        for block in part.blocks:
            if block in typed:
                pieces[part].append(Piece(part.cell, label + block.text))
                label = ""
            elif waiting:
                pieces[part].append(waiting.pop())
    pieces[group[0]][:0] = waiting
    return pieces


def renumbered(text: str, origin: Original, cell: NotebookNode) -> str:
    """An answer under its exercise's present heading, and then whatever the learner typed in the old one."""
    old, new = HEADING.match(text), HEADING.match(cell.source)
    if not old or not new or original(cell).lines == origin.lines:
        return text
    typed = [line for line in old[0].splitlines(keepends=True) if mark(line) not in origin.lines]
    return "".join([new[0], *typed, text[old.end() :]])
