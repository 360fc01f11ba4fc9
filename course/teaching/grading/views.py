"""Everyone's marks, as a pure function of the record."""

from dataclasses import dataclass, field

from course.teaching.grading.record import (
    Answer,
    Change,
    HandIn,
    Question,
    Record,
    Row,
    Work,
    notebooks_in,
    outcome_key,
    outcomes_in,
)
from course.teaching.grading.submissions import exported

FLAGGED = ("timeout", "out of memory", "crash", "error", "reference")  # the outcomes that `status` names
UNMARKED, OTHER_EDITION = "not marked: ", "another edition"


@dataclass
class Result:
    """One hand-in, as the grader marks it."""

    hand_in: HandIn
    row: Row
    right: dict[str, bool] = field(default_factory=dict)  # empty if no notebook was graded
    answers: dict[str, Answer] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    notebook: str = ""
    edition: int = 0  # if it is not the class's

    @property
    def route(self) -> tuple[bool, bool] | None:
        """How it came. Work by one route, such as the class's download, may well be added again and again."""
        from_system = bool(exported(self.hand_in["source"].partition("/")[0]))
        return None if self.hand_in["named"] else (from_system, self.hand_in["late"])

    def is_same_work(self, other: "Result") -> bool:
        """Comments, layout and cells that no answer uses play no part. Format 1 can be judged only by its marks."""
        if self.answers and other.answers:
            return all(answer["code"] == other.answers[name]["code"] for name, answer in self.answers.items())
        shared = self.right.keys() & other.right.keys()
        return bool(self.right) == bool(other.right) and all(self.right[name] == other.right[name] for name in shared)


@dataclass
class Student:
    key: str  # their first name on record
    counted: Result
    results: list[Result] = field(default_factory=list)  # of all that they handed in, in order
    edits: Row = field(default_factory=dict)
    deleted: bool = False
    had: set[tuple[float, float]] = field(default_factory=set)  # each score and maximum that their row has held

    @property
    def name(self) -> str:
        return self.edits.get("student", self.key)

    @property
    def row(self) -> Row:
        return {"student": self.key} | self.counted.row | self.edits

    def receive(self, result: Result) -> None:
        if "imported" in result.hand_in or not self.passes_over(result):
            is_new = not result.is_same_work(self.counted)
            if is_new:  # a score that the instructor set was for other work; their own columns stay
                graded = self.counted.row | result.row
                self.edits = {title: cell for title, cell in self.edits.items() if title not in graded}
            if self.deleted and (is_new or result.hand_in["named"]):
                self.deleted = False
                self.edits.pop("student", None)  # another row may have taken that name
            self.counted = result
        self.results.append(result)
        self.had |= {(row["score"], row["max_score"]) for row in (self.row, self.counted.row)}

    def passes_over(self, result: Result) -> bool:
        """A file that cannot be marked takes no mark away, and an old download does not undo work that came since."""
        if not result.right:
            return bool(self.counted.right)
        by_route = [other for other in self.results if other.right and result.route and other.route == result.route]
        return bool(by_route) and by_route[-1] is not self.counted and result.is_same_work(by_route[-1])

    def change(self, change: Change) -> None:
        self.edits = {title: cell for title, cell in (self.edits | change["cells"]).items() if cell is not None}
        self.deleted = change["deleted"]
        self.had.add((self.row["score"], self.row["max_score"]))


@dataclass
class View:
    rounds: int
    exercises: list[Question]
    students: dict[str, Student] = field(default_factory=dict)  # by key

    @property
    def shown(self) -> list[Student]:
        return sorted((s for s in self.students.values() if not s.deleted), key=lambda s: s.name.casefold())

    @property
    def header(self) -> list[str]:
        titles = ["student", "score", "max_score", "status", *(question["name"] for question in self.exercises)]
        titles += [title for student in self.students.values() if not student.deleted for title in student.row]
        return sorted(dict.fromkeys(titles), key=lambda title: title == "late")

    def keys(self) -> dict[str, str]:
        """Each student answers to their first name on record, and to the one that the instructor wrote over it."""
        return {key: key for key in self.students} | {student.name: student.key for student in self.shown}

    def student(self, key: str) -> Student:
        if key not in self.students:
            nothing = HandIn(student=key, source="", named=True, late=False, notebooks={}, status="", remarks=[])
            row = {"score": 0, "max_score": 1, "status": "", "late": ""}  # under the cells of a row that is typed in
            self.students[key] = Student(key, Result(nothing, row))
        return self.students[key]


def view(record: Record, count: int | None = None) -> View:
    """The marks after the first `count` rounds, or after all. An edit takes effect just after the round that it saw."""
    rounds = record["rounds"][:count]
    marks = View(len(rounds), rounds[-1]["exercises"] if rounds else [])
    notebooks, outcomes = notebooks_in(rounds), outcomes_in(rounds)
    for number, batch in enumerate(rounds, 1):
        keys = marks.keys()
        for hand_in in batch["hand_ins"]:
            student = marks.student(keys.get(hand_in["student"], hand_in["student"]))
            student.receive(mark(hand_in, marks.exercises, notebooks, outcomes))
        for change in record["changes"]:
            if change["after"] == number:
                marks.student(change["student"]).change(change)
    return marks


def mark(
    hand_in: HandIn, exercises: list[Question], notebooks: dict[str, Work], outcomes: dict[str, dict[str, Answer]]
) -> Result:
    """The best of the hand-in's notebooks counts. The instructor's exercises decide the maximum."""
    if imported := hand_in.get("imported"):
        flags = [UNMARKED + q["name"] for q in exercises if q["file"] and imported["row"].get(q["name"], "") == ""]
        status = "; ".join([str(imported["row"]["status"]), *(flags if imported["right"] else [])])
        return Result(hand_in, imported["row"] | {"status": status}, imported["right"])

    def points(answers: dict[str, Answer]) -> Row:
        right = {name for name, answer in answers.items() if answer["status"] == "right"}
        return {q["name"]: q["points"] if q["name"] in right else 0 for q in exercises}

    def row(answers: dict[str, Answer], status: str) -> Row:
        earned, most = points(answers), sum(question["points"] for question in exercises)
        late = "yes" if hand_in["late"] else ""
        return {"score": sum(earned.values()), "max_score": most, "status": status, **earned, "late": late}

    tried = {
        path: {question["name"]: outcomes[digest][outcome_key(question)] for question in exercises}
        for path, digest in hand_in["notebooks"].items()
    }
    if not tried:
        return Result(hand_in, row({}, hand_in["status"]), remarks=hand_in["remarks"])
    best = max(tried, key=lambda path: sum(points(tried[path]).values()))
    answers, work = tried[best], notebooks[hand_in["notebooks"][best]]
    notes = observations(answers, work, exercises)
    if len(tried) > 1:
        notes["several notebooks"] = f"The best of these notebooks counts: {', '.join(tried)}."
    flags = [f"{answer['status']}: {name}" for name, answer in answers.items() if answer["status"] in FLAGGED]
    status = "; ".join(filter(None, [*flags, *notes, hand_in["status"]])) or "ok"
    right = {name: answer["status"] == "right" for name, answer in answers.items()}
    edition = work["edition"] if OTHER_EDITION in notes else 0
    return Result(hand_in, row(answers, status), right, answers, [*notes.values(), *hand_in["remarks"]], best, edition)


def observations(answers: dict[str, Answer], work: Work, exercises: list[Question]) -> dict[str, str]:
    """What the status says of a notebook as a whole, each with its remark for the student's page."""
    public = {question["name"] for question in exercises if not question["file"]}
    notes = {}
    if all(answers[name]["published"] for name in public):
        notes["published solution"] = "The answers to the course's exercises are its published solutions, unchanged."
    if work["edition"] and public not in (set(work["sets"]), set(work["asked"])):
        notes[OTHER_EDITION] = (
            f"This notebook is from edition {work['edition']} of the lesson, which sets other exercises. "
            "It was marked on those that the class was set."
        )
    for name in work["private"]:
        if name not in answers:
            notes[UNMARKED + name] = f"{name} has not been marked yet."
    return notes
