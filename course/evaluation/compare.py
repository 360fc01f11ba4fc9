"""Train several networks on one task, at several seeds and an equal budget, and score them on the same inputs."""

import math
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import quote

import torch
from torch import Tensor, nn

from course.data.generators import seeded
from course.evaluation.evaluate import at_sizes, check_rows, run_trial
from course.evaluation.report import Score, Scores, find_score, is_share
from course.predictor import Predictor
from course.task import TEST_SEED, Task
from course.training import storage
from course.training.fit import fit, settle
from course.training.loading import load
from course.training.recipe import STEPS, build
from course.training.rehearsal import rehearse_task

Entrant = Callable[[], nn.Module] | Predictor | str


def compare(
    task: Task,
    networks: Mapping[str, Entrant] | Iterable[str],
    *,
    seeds: int | Iterable[int] = 3,
    steps: int | None = None,
    out: str | PathLike[str] | None = None,
    rows: int | None = None,
    sizes: int | Iterable[int] | None = None,
    **settings: Any,
) -> Scores:
    """Each of `networks` is a class or a function that makes one, a trained model, or a shipped model's name.

    Those that are not trained yet go through `fit(task, network, steps=steps, **settings)` at each seed. With `out`,
    each run has a folder there, and the same call goes on after a stop.
    """
    entrants = dict(networks) if isinstance(networks, Mapping) else {str(name): name for name in networks}
    chosen = list(range(seeds) if isinstance(seeds, int) else seeds)
    if not entrants or not chosen:
        raise ValueError("compare needs at least one network and one seed")
    tested = task if sizes is None else at_sizes(task, sizes)
    check_rows(rows)
    ready = {name: load(each) if isinstance(each, str | PathLike) else each for name, each in entrants.items()}
    for name, entrant in ready.items():
        _rehearse(tested, name, entrant)
    minutes = settings.get("minutes")
    budget = steps or (math.inf if minutes else STEPS), minutes or math.inf

    def trained(name: str, network: Callable[[], nn.Module], seed: int) -> Predictor | None:
        folder = None if out is None else Path(out, storage.folder_name(f"{quote(str(name), safe='')}-seed-{seed}"))
        if folder and (folder / storage.CHECKPOINT).exists():
            plan = storage.read_checkpoint(folder)["plan"]
            for unit, now in zip(("steps", "minutes"), budget):
                if plan[unit] != now:  # a lengthened run has had another schedule than a new one
                    raise ValueError(f"{folder} holds a run of {plan[unit]:g} {unit}, not {now:g}: give another `out`")
        try:
            return fit(task, network, steps=steps, seed=seed, out=folder, resume="auto", interrupt="raise", **settings)
        except FloatingPointError:
            return None

    models = {
        name: [entrant] if isinstance(entrant, Predictor) else [trained(name, entrant, seed) for seed in chosen]
        for name, entrant in ready.items()
    }
    scores = [
        {"network": name, **score}
        for n in tested.test_sizes
        for name, runs in models.items()
        for score in _over_seeds(task, n, runs, rows)
    ]
    order = list(dict.fromkeys((score["trial"], score["metric"]) for score in scores))
    return Scores(sorted(scores, key=lambda score: order.index((score["trial"], score["metric"]))))


def _rehearse(task: Task, name: str, model: Predictor | Callable[[], nn.Module]) -> None:
    """Every mistake is found before any network is trained."""
    if not isinstance(model, Predictor):
        if isinstance(model, nn.Module):
            kind = type(model).__name__
            raise TypeError(f"each seed needs a new network, so give {name!r} as {kind} or lambda: {kind}(...)")
        first, second = build(model), build(model)
        if {*first.parameters()} & {*second.parameters()}:
            raise ValueError(f"{name!r} gave the same weights twice. Build the network inside the function")
        settle(task, model)
        return
    rehearse_task(at_sizes(task, min(*task.test_sizes, *task.train_sizes)))
    if (own := model.recipe.task) and own is not task:
        inputs = _few(task)
        wanted = task.scores(inputs, task.labels(inputs))
        try:
            found = task.scores(inputs, own.labels(inputs))
            alike = all(torch.allclose(found[metric].double(), wanted[metric].double()) for metric in wanted)
        except (ValueError, RuntimeError, IndexError, TypeError):
            alike = False
        if not alike:
            raise ValueError(f"{name!r} answers the task {own.name!r}, whose answers are not those of {task.name!r}")


def _few(task: Task) -> Tensor:
    """At a size that costs little."""
    return task.inputs(7, min(*task.test_sizes, max(task.train_sizes)), seeded(0))


def _all_or_nan(numbers: list[float], seeds: int) -> list[float]:
    return numbers if len(numbers) == seeds and not any(map(math.isnan, numbers)) else [math.nan]


def _over_seeds(task: Task, n: int, runs: Sequence[Predictor | None], rows: int | None) -> list[Score]:
    """The mean of each metric. Its interval runs from the lowest end of any seed's to the highest.

    If one seed diverged, or has no score or interval, then the mean has none: the others would flatter the network.
    """
    models, trial = [model for model in runs if model is not None], task.trial(n)
    notes = [f"{len(runs) - len(models)} of {len(runs)} seeds diverged"] if len(models) < len(runs) else []
    try:
        for model in models:
            task.check_size(n, model.recipe.takes)
            model.recipe.takes.check(trial.inputs(2, seeded(TEST_SEED)))
    except ValueError as refusal:
        models, notes = [], [str(refusal)]
    each = [run_trial(model, trial, TEST_SEED, rows or trial.rows, not seed) for seed, model in enumerate(models)]
    scores, inputs = [], _few(task)
    for metric, sample in task.scores(inputs, task.labels(inputs)).items():
        found = [find_score(one, metric) for one in each]
        values, lows, highs = (_all_or_nan([one[key] for one in found], len(runs)) for key in ("value", "low", "high"))
        blank = {"trial": trial.label, "metric": metric, "blind": math.nan, "untrained": math.nan}
        score = (found[0] if found else blank | {"share": is_share(metric, sample)}) | {
            "value": statistics.fmean(values),
            "low": min(lows),
            "high": max(highs),
            "seeds": [one["value"] for one in found],
            "spread": max(values) - min(values),
        }
        note = "; ".join(dict.fromkeys([*notes, *(one["note"] for one in found if "note" in one)]))
        scores.append(score | ({"note": note} if note else {}))
    return scores
