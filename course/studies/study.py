"""Run a study, and read what one found."""

import functools
import importlib
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scipy import stats

from course.evaluation.evaluate import run_trial
from course.evaluation.report import Score, find_score
from course.predictor import Predictor
from course.studies import designs
from course.task import TEST_SEED
from course.training import storage
from course.training.fit import fit
from course.training.machine import chance
from course.training.recipe import Recipe

RESULTS = Path(__file__).parent / "results"
KEPT = "seed", "steps", "samples", "parameters", "cpu_minutes", "hardware"  # from each run's card


@dataclass(frozen=True)
class Study:
    """Each of the `arms` is trained at each seed, and scored on `rows` inputs a trial at most.

    An arm in `ready` makes a model with no training. Its seed chooses its test inputs, and any random weights.
    """

    name: str
    question: str
    arms: Mapping[str, Recipe]
    seeds: tuple[int, ...] = (0, 1, 2)
    rows: int | None = None
    scoring_seed: int = TEST_SEED  # a study that chooses a setting is scored on the validation seed instead
    ready: Mapping[str, Callable[[], Predictor]] = field(default_factory=dict)


@functools.cache
def all_studies() -> dict[str, Study]:
    found = pkgutil.iter_modules(designs.__path__)
    modules = [importlib.import_module(f"{designs.__name__}.{module.name}") for module in found]
    return {study.name: study for module in modules for study in module.STUDIES}


def run_study(study: Study, folder: Path, device: str = "auto", progress: bool = True) -> None:
    """Write NAME.json in `folder` after each run. Runs that it already holds are kept, so a stopped study goes on."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{study.name}.json"
    runs = read_runs(study.name, folder) if path.exists() else []
    for seed in study.seeds:
        for arm in *study.ready, *study.arms:
            if not any((run["arm"], run["seed"]) == (arm, seed) for run in runs):
                runs.append({"arm": arm, "seed": seed} | _run(study, arm, seed, device, progress))
                storage.write_json(path, {"name": study.name, "question": study.question, "runs": runs})


def _run(study: Study, arm: str, seed: int, device: str, progress: bool) -> dict[str, Any]:
    if arm in study.ready:
        with chance(seed):
            return {"scores": _scores(study, study.ready[arm](), study.scoring_seed + seed)}
    try:
        model = fit(study.arms[arm], seed=seed, device=device, progress=progress, interrupt="raise")
    except FloatingPointError:
        return {"diverged": True}
    return {key: model.card[key] for key in KEPT} | {
        "curve": [record for record in model.card["curve"] if "validation" in record],
        "scores": _scores(study, model, study.scoring_seed),
    }


def _scores(study: Study, model: Predictor, stream: int) -> list[Score]:
    """With no intervals: the spread over the seeds is a study's measure of luck."""
    each = (run_trial(model, t, stream, min(t.rows, study.rows or t.rows), False) for t in model.recipe.trials)
    return [{key: score[key] for key in ("trial", "metric", "rows", "value")} for scores in each for score in scores]


def read_runs(name: str, folder: Path = RESULTS) -> list[dict[str, Any]]:
    """Each run's arm, seed, samples, parameters, curve and scores; or its arm and seed and `diverged`."""
    if not (path := folder / f"{name}.json").exists():
        known = ", ".join(sorted(other.stem for other in folder.glob("*.json")))
        raise ValueError(f"there are no results for a study called {name!r}; there are for: {known}")
    return storage.read_json(path)["runs"]


def by_arm(name: str, metric: str, trial: str | None = None, folder: Path = RESULTS) -> dict[str, list[float]]:
    """For each arm that was put to the trial, one score a seed. Runs that diverged, or have no value, are left out."""
    runs = read_runs(name, folder)
    if scores := [score for run in runs for score in run.get("scores", [])]:
        trial = find_score(scores, metric, trial)["trial"]
    arms: dict[str, list[float]] = {}
    for run in runs:
        found = [s["value"] for s in run.get("scores", []) if (s["metric"], s["trial"]) == (metric, trial)]
        if found or "scores" not in run:
            arms.setdefault(run["arm"], []).extend(value for value in found if value is not None)
    return arms


def beyond_noise(first: Sequence[float], second: Sequence[float]) -> bool:
    """Whether two arms differ by more than their seeds explain: Welch's t-test, at the 5% level."""
    if len(set(first)) == len(set(second)) == 1:
        return first[0] != second[0]
    return bool(stats.ttest_ind(first, second, equal_var=False).pvalue < 0.05)
