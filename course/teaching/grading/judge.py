"""Check an answer to a private exercise from outside the worker. Inputs go to it, and plain data comes back.

This process holds the instructor's file and runs no student's code. It believes nothing that the worker says of
an answer except that it failed. It is not the grader itself, so that a result on which a judge never ends is stopped.
"""

import copy
import io
from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import nn

from course.exercises import Exercise, assess
from course.exercises.attempt import Adapter, Attempt, seeded
from course.exercises.clock import TooSlow
from course.exercises.exercise import Mistake
from course.exercises.plain import NotPlain, pack, unpack
from course.exercises.shortcuts import Borrowed
from course.models.weights import copy_weights
from course.teaching.grading.channel import Channel, Message
from course.teaching.grading.worker import RUNNING, Outcome, Settings, conclude, read_programs
from course.teaching.private import example_of, load
from course.teaching.private_source import PrivateSource

TOLD = ("rules_out", "may_mutate", "lesson")  # the options that the worker needs
FAILURES = {"slow": TooSlow, "mistake": Mistake, "reference": Borrowed, "out of memory": MemoryError}


class GaveUp(BaseException):
    """The worker has replied with an outcome, and there is nothing to judge."""


def is_module(exercise: Exercise) -> bool:
    return isinstance(exercise.reference, type) and issubclass(exercise.reference, nn.Module)


class Judge:
    def __init__(self, channel: Channel, settings: Settings, file: Path) -> None:
        self.channel, self.settings = channel, settings
        exercises = load(file)
        self.source = PrivateSource(file, exercises)
        self.exercises = [exercise for exercise in exercises if exercise.lesson == settings.lesson.zfill(2)]
        self.earlier: dict[str, Exercise] = {}

    def check(self, programs: Any) -> Message:
        place = [exercise.name for exercise in self.exercises].index(read_programs(programs)[0].name)
        exercise = self.exercises[place]
        self.earlier = {other.name: other for other in self.exercises[:place]}
        task = {
            "programs": programs,
            "options": {option: getattr(exercise, option) for option in TOLD},
            "call": self.source.call(exercise),
            "earlier": {name: is_module(other) for name, other in self.earlier.items()},
        }

        def run(*request: Any) -> Any:
            return self.ask("run", request)

        def announce(case: str) -> None:
            self.channel.send(Outcome(RUNNING, case).sent())

        try:
            notes = [Outcome(*note) for note in self.ask("define", task)]
            # The worker has looked for ruled-out names in the answer, and none must be found in `run`.
            allowed = replace(exercise, rules_out=())
            verdict = assess(allowed, run, self.settings.seed, announce, self.settings.seconds, RemoteAttempt)
        except GaveUp as error:
            outcome = Outcome.received(*error.args)
            is_failure = outcome.status not in ("right", RUNNING)
            return (outcome if is_failure else Outcome("error", "Your answer tried to mark itself.")).sent()
        return conclude(verdict, notes).sent()

    def ask(self, kind: str, content: Any) -> Any:
        reply = self.channel.ask(kind, content)
        while reply.kind == "borrow":
            self.channel.send(self.lend(*reply.content))
            reply = self.channel.receive()
        if reply.kind == "outcome":
            raise GaveUp(reply)
        return reply.content

    def lend(self, name: str, request: Any) -> Message:
        """What an earlier exercise's reference gives. An error's words are withheld, since they may quote it."""
        try:
            with seeded(self.settings.seed):
                return Message.of("lent", pack(use_reference(self.earlier[name], **unpack(request))))
        except NotPlain:
            return Message.of("refused", "can return only plain data")
        except Exception as error:
            return Message.of("refused", f"raised {type(error).__name__}")


def use_reference(exercise: Exercise, built_with: Any = None, weights: Any = (), given: Any = None) -> Any:
    """Call it with `given`. A module is built first, and without `given` the result is its parameters."""
    subject = exercise.reference
    if is_module(exercise):
        subject = subject(*built_with[0], **built_with[1])
        if given is None:
            return list(subject.parameters())
        subject = copy_weights(nn.ParameterList(weights), subject).eval()
    return subject(*given[0], **given[1])


class RemoteAttempt(Attempt):
    """Its candidate is a function that has the worker run the answer."""

    def actual(self, adapt: Adapter | None = None, luck: int = 0) -> Any:
        with seeded(self.seed):
            reference = self.exercise.prepare(self.exercise.reference, copy.deepcopy(self.case))
        inputs = example_of(self.exercise, self.case, reference)
        ending, content, printed = self.candidate(pack(inputs), self.seed, luck)
        self.printed = io.StringIO(printed)
        if ending == "returned":
            return unpack(content)
        raise NotImplementedError() if ending == "blank" else FAILURES.get(ending, RuntimeError)(content)

    def explain(self, error: BaseException) -> str:
        return str(error)
