"""The marks that a gradebook does not have yet, as the table that it imports."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from course.teaching.grading import columns
from course.teaching.grading.lessons import HandIn, Lesson
from course.teaching.grading.roster import Column, Person, Roster, squashed
from course.teaching.grading.tables import as_number

Table = tuple[list[str], list[list[Any]]]
Groups = dict[str, list[Person]]


@dataclass
class Change:
    """What one lesson changes."""

    lesson: str
    column: Column
    points: float
    marks: dict[Person, float]


def change(lesson: Lesson, roster: Roster, groups: Groups) -> Change:
    claims, doubtful = claimed(lesson, roster, groups)
    column, points = destination(lesson, roster, claims)
    namesakes = Counter(person.name for person in roster.people)
    marks = {}
    for person in roster.people:
        name = person.name if namesakes[person.name] == 1 else f"{person.name} ({person.key})"
        held = column.held.get(person, "")
        if reason := columns.UNMARKED.get(held.upper()):
            lesson.notes[f"{reason}, and left so"].append(name)
            continue
        if person in doubtful and not claims[person]:
            continue
        claim = lesson.settle(name, claims[person])
        if claim is None or (mark := claim.out_of(points)) == as_number(held):
            continue
        marks[person] = mark
        if held:
            heading = "changed" if claim.was(as_number(held), points) else "REPLACED, though not a mark of ours"
            lesson.notes[heading].append(f"{name} from {held} to {mark:g}")
    title = str(column) if column in roster.columns else f"a new column, {column}"
    lesson.summary = f"goes into {title}, out of {points:g}; new marks: {len(marks)}"
    return Change(lesson.number, column, points, marks)


def claimed(lesson: Lesson, roster: Roster, groups: Groups) -> tuple[dict[Person, list[HandIn]], set[Person]]:
    """Each person's hand-ins, and the people who share their name with a hand-in that could not be placed."""
    claims: dict[Person, list[HandIn]] = defaultdict(list)
    doubtful: set[Person] = set()
    for hand_in in lesson.hand_ins:
        group = groups.get(squashed(hand_in.name))
        found = group or roster.find(hand_in.student, hand_in.source)
        if group:
            lesson.notes["groups"].append(f"{hand_in.name} is {', '.join(person.name for person in group)}")
        elif len(found) != 1:
            doubtful.update(found)
            reason = f"matches {len(found)} people" if found else "matches nobody"
            fix = f"in grades.csv, put their {roster.key} for the name{'' if found else '; for a group, pass --groups'}"
            lesson.notes[f"LEFT OUT, {reason} ({fix})"].append(hand_in.student)
            continue
        for person in found:
            claims[person].append(hand_in)
    return claims, doubtful


def destination(lesson: Lesson, roster: Roster, claims: dict[Person, list[HandIn]]) -> tuple[Column, float]:
    """The lesson's column, and its maximum."""

    def not_ours(column: Column) -> list[Person]:
        maxima = {lesson.points or lesson.maximum, columns.points_possible(column) or lesson.maximum}
        marks = {
            person: as_number(cell) for person, cell in column.held.items() if cell.upper() not in columns.UNMARKED
        }
        return [
            person
            for person, mark in marks.items()
            if not any(claim.was(mark, points) for claim in claims[person] for points in maxima)
        ]

    if lesson.title:
        column = columns.named_column(roster, lesson.number, lesson.title)
    else:
        column = columns.guessed_column(roster, lesson.number, not_ours)
    if column is None:
        title = f"Lesson {lesson.number}"
        return Column(title, title, held={}), lesson.points or lesson.maximum
    if roster.system == "Canvas":
        return column, columns.canvas_maximum(column, lesson.number, lesson.points)
    return column, columns.moodle_maximum(column, lesson.number, lesson.points, lesson.maximum)


def tables(changes: list[Change], roster: Roster) -> dict[str, Table]:
    """The files to import, by the lesson that each holds, or by "" if one file can hold all."""
    if repeated := [column for column, count in Counter(c.column for c in changes).items() if count > 1]:
        raise ValueError(f"two lessons would go into the column {repeated[0]}; give each its own --column")
    changes = [change for change in changes if change.marks]
    # Moodle overrides every cell that it imports, even an empty one, so a file for it may have no gaps.
    if roster.system == "Moodle" and len({frozenset(change.marks) for change in changes}) > 1:
        return {change.lesson: table([change], roster) for change in changes}
    return {"": table(changes, roster)}


def table(changes: list[Change], roster: Roster) -> Table:
    def cell(change: Change, person: Person) -> float | str:
        """Canvas takes an empty cell as an order to erase, so a gap is filled with what it holds."""
        held = change.column.held.get(person, "")
        number = change.marks.get(person, as_number(held))
        return held if number is None else number

    header = [*roster.start, *(change.column.title for change in changes)]
    people = [person for person in roster.people if any(person in change.marks for change in changes)]
    rows: list[list[Any]] = [[*person.start, *(cell(change, person) for change in changes)] for person in people]
    if roster.exported_at:
        header.append(roster.exported_at.title)
        for person, row in zip(people, rows):
            row.append(roster.exported_at.held.get(person, ""))
    if roster.system == "Canvas":
        rows.insert(0, ["Points Possible", "", "", *(change.points for change in changes)])
    return header, rows
