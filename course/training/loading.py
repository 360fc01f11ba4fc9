"""`load`, and what each training folder notes so that it opens with the right network and task, and no other."""

import contextlib
import dataclasses
from collections.abc import Callable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from course.data.generators import seeded
from course.models.weights import copy_weights, load_weights, remember_start
from course.predictor import Predictor
from course.task import VALIDATION_SEED, Task
from course.training import objective, outputs, storage
from course.training.batches import validation_batch
from course.training.recipe import Recipe, build
from course.training.recipes import all_recipes, find_recipe
from course.training.rehearsal import rehearse

ROWS = 8  # of each sample


def load(
    source: str | PathLike[str],
    network: nn.Module | Callable[[], nn.Module] | None = None,
    *,
    task: Task | Recipe | None = None,
) -> Predictor:
    """A shipped model by name, or the one in a folder that training wrote: in eval mode, on the CPU.

    A folder holds weights and no code. So if the network or the task was your own, give it here too. A `network` with
    a shipped model's layers can take that model's weights, matched by order and shape. One that then computes
    something else is refused.
    """
    card, weights = storage.read_model(source)
    note = {"recipe": card["name"], "task": None, "network": None, "size": None} | card.get("open", {})
    stored = None if source in storage.shipped() else storage.read_outputs(Path(source), card)
    given = None if network is None else build(network).cpu()
    recipe = _recipe(source, card["name"], note, given, task)
    if stored and recipe.task and (change := _task_changed(stored, recipe.task)):
        raise ValueError(f"{source} was trained on another task called {recipe.task.name!r}: {change}")
    standard = None  # the recipe's own network, if the weights are its own
    if (note["recipe"] or isinstance(task, Recipe)) and (stored or not note["network"]):
        with contextlib.suppress(ValueError):
            standard = _fill(recipe, recipe.build(), stored, weights)
    if given is None:
        if standard is None:
            name = note["network"] or "MyNetwork"
            raise ValueError(f"{source} holds the weights of your own network. Give one: load(folder, {name}())")
        return Predictor(recipe, standard, card).eval()
    try:
        stored = stored or (standard and outputs_to_keep(recipe, standard))
        return Predictor(recipe, _fill(recipe, given, stored, weights, standard), card).eval()
    except ValueError as error:
        raise ValueError(f"this network is not the one that was saved in {source}: {error}") from None


def _fill(recipe: Recipe, network: nn.Module, stored: Any, weights: storage.Weights, standard: Any = None) -> Any:
    """`network` with the weights. It is left as it was if they do not fit, or if it then computes something else."""
    if any(map(nn.parameter.is_lazy, network.state_dict().values())):
        rehearse(recipe, network)  # which gives a lazy layer its shape
    before = storage.snapshot(remember_start(network))
    if standard is not None and len(before) != len(weights):  # one of the two keeps a buffer
        copy_weights(standard, network)
    else:
        load_weights(network, weights)
    if stored and not outputs.agree(stored, recipe, network):
        load_weights(network, before)
        raise ValueError(
            "the weights fit, but it computes something else with them. Look for a changed activation, mask or loss, "
            "tied weights, or a random tensor that is neither a parameter nor a buffer"
        )
    return network


def _task_changed(stored: outputs.Outputs, task: Task) -> str | None:
    same_torch = stored["torch"] == str(torch.__version__)  # another version may draw other samples from one seed
    for n, inputs, labels in stored.get("task", []):
        try:
            if same_torch and outputs.changed(inputs, partial(_inputs, task, n)):
                return f"at n = {n}, its sample gave other inputs"
            if outputs.changed(labels, partial(task.labels, inputs)):
                return f"at n = {n}, its solve gave other labels"
        except Exception as error:
            return f"at n = {n}, this one raises {type(error).__name__}: {error}"
    return None


def _inputs(task: Task, n: int) -> Tensor:
    return task.inputs(ROWS, n, seeded(VALIDATION_SEED))


def _recipe(source: Any, name: str, note: dict[str, Any], network: Any, task: Task | Recipe | None) -> Recipe:
    if isinstance(task, Recipe):
        recipe = task
    elif note["recipe"] in all_recipes():
        recipe = dataclasses.replace(find_recipe(note["recipe"]), name=name)
    elif note["task"]:
        task = task or (_course_tasks().get(note["task"]) if note["builtin"] else None)
        if task is None:
            raise ValueError(f"{source} was trained on your own task, {note['task']!r}. Give it: load(..., task=...)")
        if task.name != note["task"]:
            raise ValueError(f"{source} was trained on the task {note['task']!r}, not on {task.name!r}")
        recipe = Recipe.for_task(task, lambda: network, name)
    else:
        raise ValueError(f"{source} was trained by your own recipe, {name!r}. Give it: load(..., task=recipe)")
    return recipe.at_size(note["size"]) if note["size"] not in (None, recipe.takes.longest) else recipe


def _course_tasks() -> dict[str, Task]:
    from course.tasks import all_tasks  # imported late, as in `course` itself

    return all_tasks()


def _base(recipe: Recipe) -> Recipe | None:
    """The shipped recipe that answers as this one does."""
    alike = [other for other in all_recipes().values() if other.answer is recipe.answer]
    return min(alike, key=lambda other: other.name != recipe.name, default=None)


def how_to_open(recipe: Recipe, network: nn.Module) -> dict[str, Any]:
    """What `load` finds by itself, and what it asks for."""
    base, task = _base(recipe), recipe.task if recipe.on_task else None
    return {
        "recipe": base and base.name,
        "task": task and task.name,
        "builtin": task is not None and _course_tasks().get(task.name) is task,
        "network": type(network).__name__,
        "size": recipe.takes.longest if recipe.takes.shortest == recipe.takes.longest else None,
    }


def outputs_to_keep(recipe: Recipe, network: nn.Module) -> outputs.Outputs:
    """The network's loss and answers at the largest size in training, and its task's samples at every size."""
    base, task, takes = _base(recipe), recipe.task, recipe.takes
    sizes = list(task.train_sizes) if task else [takes.longest]
    usual = getattr(recipe.loss, "func", None) is objective.loss
    at_hand = recipe.loss is base.loss if base else usual or not recipe.on_task  # when the folder is opened
    batches = [validation_batch(recipe, ROWS, sizes.index(max(sizes)))] if at_hand else []
    try:
        inputs = [_inputs(task, min(max(*sizes, takes.shortest), takes.longest))] if task else []
        kept = outputs.record(recipe, network, batches, inputs, dropout=False)
    except Exception:  # a recipe may train a network that its `answer` cannot use
        kept = outputs.record(recipe, network, batches, [], dropout=False)
    if task and recipe.on_task and not base:
        samples = {n: _inputs(task, n) for n in sorted(set(sizes))}
        kept["task"] = [(n, inputs, task.labels(inputs)) for n, inputs in samples.items()]
    return kept
