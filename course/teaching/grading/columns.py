"""Which column of the gradebook a lesson goes into, and out of how many points. What is in doubt is refused."""

import re
from collections.abc import Callable

from course.teaching.grading.roster import Column, Person, Roster, squashed
from course.teaching.grading.tables import as_number

UNMARKED = {"EX": "excused", "N/A": "not assigned, or hidden"}  # Canvas's words for a cell that takes no mark


def named_column(roster: Roster, lesson: str, title: str) -> Column | None:
    """The column that `--column` asks for, or None for a new one."""
    found = [column for column in roster.columns if title in (column.title, *names(column))]
    found = found or [c for c in roster.columns if squashed(title) in map(squashed, (c.title, *names(c)))]
    if len(found) > 1:
        raise ValueError(f"{title!r} could be {listed(found)}; give --column the whole title, or rename one of them")
    if not found and squashed(title) != f"lesson{lesson}":
        titles = "; ".join(column.name for column in roster.columns) or "none"
        raise ValueError(f"the roster has no column {title!r}; it has: {titles}")
    return found[0] if found else None


def guessed_column(roster: Roster, lesson: str, not_ours: Callable[[Column], list[Person]]) -> Column | None:
    """The column that names the lesson, or None for a new one. `not_ours` says who has a mark from elsewhere."""
    number = rf"0*{int(lesson)}(?![.,]?\d)"
    numbered = [column for column in roster.columns if re.search(rf"(?<![\d.,]){number}", column.name)]
    named = [column for column in numbered if re.search(rf"\blesson[\s_-]*{number}", column.name, re.IGNORECASE)]
    others = [column for column in numbered if column not in named and not not_ours(column)]
    if len(named) > 1:
        doubt = f"lesson {lesson} could be {listed(named)}"
    elif not named:
        used = [column for column in others if set(column.held.values()) - UNMARKED.keys()]
        if not used:
            return None
        doubt = f"{listed(used)} seems to hold an earlier upload of lesson {lesson}"
    elif people := not_ours(named[0]):
        doubt = f"{named[0]} holds marks that are not from these folders, such as that of {people[0].name}"
    elif others and not any(re.fullmatch(f"lesson{number}", squashed(name)) for name in names(named[0])):
        doubt = f"lesson {lesson} could be {listed(named + others)}"
    else:
        return named[0]
    options = [f'--column "{lesson}={typed(column)}"' for column in others + named]
    if not any(f"lesson{lesson}" in map(squashed, names(column)) for column in named):
        options.append(f'--column "{lesson}=Lesson {lesson}" for a new column')
    raise ValueError(f"{doubt}; choose with {' or '.join(options)}")


def names(column: Column) -> tuple[str, str]:
    """With and without the kind of activity that Moodle puts first, as in "Assignment: Notebook 2"."""
    return column.name, re.split("[:：]", column.name, maxsplit=1)[-1].strip()


def typed(column: Column) -> str:
    """The title without what a shell would act on between double quotes. Titles are compared without punctuation."""
    return " ".join(re.sub(r'["$`!\\]', " ", column.title).split())


def listed(columns: list[Column]) -> str:
    return " or ".join(map(str, columns))


def points_possible(column: Column) -> float | None:
    """Canvas's maximum, if it is above 0 and cannot be misread, as 1,000 could."""
    points = as_number(column.possible) or 0
    return points if points > 0 and not re.search(r"[.,]\d{3}$", column.possible) else None


def canvas_maximum(column: Column, lesson: str, given: float | None) -> float:
    """The upload repeats the maximum, and Canvas would take another one as an order to change it."""
    points = points_possible(column) or given
    if points is None:
        problem = f"is {column.possible!r}" if column.possible else "is missing"
        raise ValueError(f"the Points Possible of {column} {problem}; give it as --points {lesson}=MAXIMUM")
    if given not in (None, points):
        raise ValueError(f"{column} is out of {points:g}; leave out --points {lesson}={given:g}")
    return points


def moodle_maximum(column: Column, lesson: str, given: float | None, marked: float) -> float:
    """Moodle exports no maximum, so it is the one given, or else the lesson's, unless the marks show another."""
    held = {person: number for person, cell in column.held.items() if (number := as_number(cell)) is not None}
    if unread := [cell for person, cell in (column.percentages | column.held).items() if person not in held]:
        raise ValueError(
            f"{column} holds {unread[0]!r}, and not points; export grades shown as Real, of an item with no scale"
        )
    if given:
        return given
    ask = f"give its maximum as --points {lesson}=MAXIMUM"
    for person, mark in held.items():
        if mark > marked:
            raise ValueError(f"{column} holds the mark {mark:g}, so it is not out of {marked:g}; {ask}")
        share = as_number(column.percentages.get(person, "").removesuffix("%").strip())
        rounding = 0.01 + marked / 10_000  # both figures have two decimals
        if share and abs(mark - marked * share / 100) > rounding:
            raise ValueError(f"{column} seems to be out of {100 * mark / share:.4g}, and not {marked:g}; {ask}")
    return marked
