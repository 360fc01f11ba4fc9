"""An instructor's own exercises, read from one file outside the course."""

import copy
import dataclasses
import importlib
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from course.exercises import Exercise, ModuleExercise, lesson_exercises, lessons
from course.exercises.attempt import seeded
from course.exercises.compare import size
from course.exercises.exercise import Case
from course.exercises.plain import pack
from course.exercises.private import CASES_ONLY, Example
from course.teaching.grading import confinement
from course.teaching.grading.channel import Message
from course.teaching.notebooks import digest
from course.teaching.private_source import PrivateSource

MODULE = "private_exercises"
EXAMPLE_SEED = 2_718_281_828  # not one that a grader would choose


def is_private(exercise: Exercise) -> bool:
    return exercise.reference.__module__ == MODULE


def exercises_of(lesson: str, path: Path | None) -> list[Exercise]:
    """The course's exercises for a lesson, and then the file's."""
    public = lesson_exercises(lesson)
    return public + [exercise for exercise in (load(path) if path else []) if exercise.lesson == public[0].lesson]


def run_file(path: Path) -> tuple[ModuleType, list[Path]]:
    """The file as a module, and the instructor's other files that it imports. Like a script, it looks beside itself."""
    module = sys.modules[MODULE] = ModuleType(MODULE)
    module.__file__ = str(path.resolve())
    source, before, installed = path.read_bytes(), set(sys.modules), confinement.readable()
    sys.path.insert(0, folder := str(path.resolve().parent))
    importlib.invalidate_caches()
    try:
        exec(compile(source, module.__file__, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        raise failure(error, path) from None
    finally:
        sys.path.remove(folder)
    imported = []
    for name in sorted(set(sys.modules) - before):
        file = vars(sys.modules[name]).get("__file__")
        if file and Path(file).is_file() and not any(map(Path(file).resolve().is_relative_to, installed)):
            imported.append(Path(file))
            del sys.modules[name]  # so that the next run reads it again
    return module, imported


def version_of(path: Path) -> str:
    """A digest that changes with the file, or with one of the instructor's that it imports."""
    return digest("".join(file.read_bytes().hex() for file in [path, *run_file(path)[1]]))


def load(path: Path) -> list[Exercise]:
    """Run the file, and make sure of its `EXERCISES`."""
    module, _ = run_file(path)
    declared = getattr(module, "EXERCISES", None)
    if not declared or not isinstance(declared, list | tuple) or not all(isinstance(e, Exercise) for e in declared):
        raise ValueError(f"{path} should end with `EXERCISES = [Exercise(...), ...]`")
    exercises: list[Exercise] = []
    for exercise in declared:
        name, lesson = getattr(exercise.reference, "__name__", ""), str(exercise.lesson).zfill(2)
        if getattr(module, name, None) is not exercise.reference or not is_private(exercise):
            raise ValueError(f"in {path}, define each exercise's reference at the top level, with def or class")
        if not exercise.lesson or lesson not in lessons():
            raise ValueError(f'in {path}, give {name} the lesson that it goes with, as in lesson="01"')
        if name in [other.name for other in lesson_exercises(lesson) + exercises]:
            raise ValueError(f"in {path}, {name} is the name of another exercise")
        if isinstance(exercise.hints, str) or len(exercise.hints) != 2:
            raise ValueError(f"in {path}, give {name} two hints")
        exercises.append(dataclasses.replace(exercise, lesson=lesson, **CASES_ONLY))
        try:  # or the file's own mistake would be charged to every student
            for example in worked_cases(exercises[-1]):
                Message.of("example", pack(example))
        except Exception as error:
            raise failure(error, path, f", in the cases of {name}") from None
    file = PrivateSource(path, exercises)
    for exercise in exercises:
        try:
            file.call(exercise)
        except ValueError as error:
            raise ValueError(f"in {path}, {exercise.name} cannot be set: {error}") from None
    return exercises


def failure(error: Exception, path: Path, where: str = "") -> ValueError:
    lines = [
        frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path.resolve())
    ]
    return ValueError(f"{path}{f', line {lines[-1]}' if lines else ''}{where}: {type(error).__name__}: {error}")


def example_of(exercise: Exercise, case: Case, subject: Any) -> Example:
    """The case without its result. For a module, it has the weights of `subject`, the prepared reference."""
    if isinstance(exercise, ModuleExercise):
        return Example(exercise.arguments(case), None, case[0], [w.detach().clone() for w in subject.parameters()])
    return Example(case, None)


def worked_cases(exercise: Exercise) -> list[Example]:
    """Each case with the reference's result, the smallest first."""
    examples = []
    with seeded(EXAMPLE_SEED):
        for case in sorted(exercise.cases(), key=size):
            if not isinstance(case, tuple):
                raise TypeError("each case is a tuple of arguments, so for one argument write `yield (values,)`")
            own = copy.deepcopy(case)
            subject, arguments = exercise.prepare(exercise.reference, own), exercise.arguments(own)
            example = example_of(exercise, case, subject)  # before a call that trains can change the weights
            result = exercise.call(subject, *arguments) if exercise.call else subject(*arguments)
            examples.append(example._replace(result=result))
    if not examples:
        raise ValueError("there are none")
    return examples
