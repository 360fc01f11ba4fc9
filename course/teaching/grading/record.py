"""The facts in grades.json. They are only ever added to, and `views` makes everything else from them."""

from typing import Any, NotRequired, TypedDict

FORMAT = 2
Row = dict[str, Any]  # cells of grades.csv, by their titles


class Question(TypedDict):
    """An exercise, as the instructor's lesson sets it."""

    name: str
    points: float
    hint: str
    file: str  # for a private exercise, a digest of the file that sets it


class Work(TypedDict):
    """What is kept of a notebook, so that it can be marked again."""

    code: list[list[str]]  # each code cell, and words by which a student can find it
    asked: list[str]  # the course's exercises that it has a cell for
    private: list[str]  # the instructor's
    edition: int  # the released edition that it is nearest to, or 0
    sets: list[str]  # that edition's exercises


class Answer(TypedDict):
    """What came of one exercise in one notebook."""

    status: str
    message: str
    code: str
    ran: bool  # False if a part was left out, as for a syntax error, so that a hint would miss the point
    published: bool  # it is the published solution, unchanged


class Imported(TypedDict):
    """A result of format 1, which kept no code."""

    row: Row
    right: dict[str, bool]  # empty if no notebook was graded
    page: str | None
    entry: dict[str, Any]  # as it stood in grades.json


class HandIn(TypedDict):
    student: str
    source: str  # the path of one of the files, whose form says which system it came from
    named: bool  # by --student
    late: bool
    notebooks: dict[str, str]  # by path, the digest of each one's Work
    status: str  # why there are none
    remarks: list[str]
    imported: NotRequired[Imported]


class Round(TypedDict):
    """What one `course grade` added."""

    when: str
    seconds: float
    megabytes: int
    exercises: list[Question]
    hand_ins: list[HandIn]
    notebooks: dict[str, Work]
    outcomes: dict[str, dict[str, Answer]]  # by the notebook's digest, and then by `outcome_key`


class Change(TypedDict):
    """The instructor's edit of one row."""

    after: int  # the number of rounds that the edited table showed
    student: str  # by their first name on record
    cells: Row  # None takes an earlier edit back
    deleted: bool


class Record(TypedDict):
    format: int
    lesson: str
    seed: int
    rounds: list[Round]
    changes: list[Change]


def outcome_key(question: Question) -> str:
    """Points play no part, and an outcome is not trusted once its private exercise may have changed."""
    return f"{question['name']} {question['file']}".strip()


def notebooks_in(rounds: list[Round]) -> dict[str, Work]:
    return {digest: work for batch in rounds for digest, work in batch["notebooks"].items()}


def outcomes_in(rounds: list[Round]) -> dict[str, dict[str, Answer]]:
    """The latest of each."""
    outcomes: dict[str, dict[str, Answer]] = {}
    for batch in rounds:
        for digest, answers in batch["outcomes"].items():
            outcomes[digest] = outcomes.get(digest, {}) | answers
    return outcomes
