"""The class as a gradebook knows it, and which of its people a hand-in is from."""

import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from course.teaching.grading.submissions import MOODLE, exported
from course.teaching.grading.tables import Row, readings


def squashed(text: str) -> str:
    """A name as Canvas writes it in a file's name: in lower case, without spaces or punctuation."""
    return "".join(c for c in unicodedata.normalize("NFC", text).casefold() if unicodedata.category(c)[0] in "LMN")


@dataclass(eq=False)
class Person:
    name: str
    spellings: set[str]  # of the name, squashed
    identifiers: set[str]  # addresses, logins and numbers, in lower case
    key: str  # the one of those by which the upload names them
    start: Row  # how their row of the upload begins


@dataclass(eq=False)
class Column:
    """One assignment of the gradebook."""

    title: str  # as exported
    name: str  # without Canvas's number for the assignment, or Moodle's "(Real)"
    held: dict[Person, str]  # the cells that are not empty
    possible: str = ""  # its cell in Canvas's row of points possible
    percentages: dict[Person, str] = field(default_factory=dict)  # the same marks, if Moodle exported them so too

    def __str__(self) -> str:
        return repr(" ".join(self.title.split()))  # French has a no-break space before the colon


@dataclass
class Roster:
    system: str
    people: list[Person]
    start: Row  # the upload's first titles
    key: str  # the title of the one that says who is who
    columns: list[Column]
    exported_at: Column | None = None  # by which Moodle refuses to overwrite newer marks

    def __post_init__(self) -> None:
        self.by_identifier: dict[str, list[Person]] = {}
        self.by_spelling: dict[str, list[Person]] = {}
        for person in self.people:
            for identifier in person.identifiers:
                self.by_identifier.setdefault(identifier, []).append(person)
            for spelling in person.spellings - {""}:
                self.by_spelling.setdefault(spelling, []).append(person)

    def find(self, student: str, source: str) -> list[Person]:
        """Everyone whom a hand-in's name could mean. `source` is one of its files."""
        if found := self.by_identifier.get(student.casefold()):
            return found
        system = downloaded_from(student, source)
        name, _, number = student.rpartition("_")
        if system != "Moodle" and self.system == "Canvas" and number.isdecimal():
            found = [person for person in self.by_identifier.get(number, []) if person.key == number]
            return [person for person in found if system == "Canvas" or squashed(name) in person.spellings]
        # The number in Moodle's files differs from one assignment to the next, and its gradebook does not show it.
        spelling = squashed(name if number.isdecimal() else student)
        return self.by_spelling.get(spelling, [])


def downloaded_from(student: str, source: str) -> str | None:
    """The system that gave the student this name, with a number at its end."""
    match = exported(source.partition("/")[0])
    if not match or not student.endswith(f"_{match['number']}"):
        return None
    return "Moodle" if match.re is MOODLE else "Canvas"


def read_groups(path: Path, roster: Roster, names: set[str]) -> dict[str, list[Person]]:
    """The members of each group among these squashed names, from any table of people and their groups.

    The people are in the column that holds the most identifiers, and the groups in the one that holds the most names.
    """
    known = {identifier: people[0] for identifier, people in roster.by_identifier.items() if len(people) == 1}
    names = names - roster.by_spelling.keys()
    for rows in readings(path):
        columns: dict[int, dict[int, str]] = defaultdict(dict)
        for line, row in enumerate(rows):
            for place, cell in enumerate(row):
                columns[place][line] = cell
        found = [
            {line: known[cell.casefold()] for line, cell in column.items() if cell.casefold() in known}
            for column in columns.values()
        ]
        if people := max(found, key=len, default={}):
            break
    else:
        raise ValueError(f"{path} has no column with the {roster.key} of each group's members")
    choices = [
        members({person: column.get(line, "") for line, person in people.items()}, names) for column in columns.values()
    ]
    best = max(choices, key=len)
    if not best:
        raise ValueError(f"no hand-in has the name of a group in {path}")
    if any(len(choice) == len(best) and choice != best for choice in choices):
        raise ValueError(f"two columns of {path} could hold the groups; keep only theirs and the {roster.key}")
    return best


def members(cells: dict[Person, str], names: set[str]) -> dict[str, list[Person]]:
    groups: dict[str, list[Person]] = defaultdict(list)
    written: dict[str, str] = {}
    for person, cell in cells.items():
        # Moodle's list of participants joins a student's groups with commas.
        for name, group in {squashed(group): group.strip() for group in [cell, *cell.split(",")]}.items():
            if name and name in names:
                if written.setdefault(name, group).casefold() != group.casefold():
                    raise ValueError(f"a hand-in's name cannot tell the groups {written[name]!r} and {group!r} apart")
                groups[name].append(person)
            # Older versions of Moodle give each member a copy, named Group-Member.
            for copy in names & {name + spelling for spelling in person.spellings}:
                groups[copy].append(person)
    return groups
