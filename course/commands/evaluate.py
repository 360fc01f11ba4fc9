"""`course evaluate`: measure a model afresh."""

import argparse
import json
from pathlib import Path

from course.evaluation.evaluate import evaluate
from course.evaluation.report import score_table
from course.predictor import Predictor
from course.training import storage
from course.training.loading import load
from course.training.recipes import find_recipe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="NAME|DIR", help="a shipped model, or a folder that `course train` wrote")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="other test inputs (default: 0)")
    parser.add_argument("--rows", type=int, metavar="N", help="use this many inputs in each trial")
    parser.add_argument("--ship", action="store_true", help="for authors: add DIR's model and scores to the package")


def check_shippable(model: Predictor, args: argparse.Namespace) -> None:
    name, card = model.recipe.name, model.card
    if args.rows or args.seed:
        raise ValueError("a model is shipped with its usual scores, so leave out --rows and --seed")
    recipe = find_recipe(name)
    if not card["finished"] or card["samples"] != recipe.steps * recipe.batch_size:
        whole = f"{recipe.steps:,} steps of {recipe.batch_size}"
        raise ValueError(f"only the whole recipe can be shipped: {whole}, where this run has {card['steps']:,} steps")
    if name in storage.shipped():
        raise ValueError(f"{name} is already shipped. To replace it, first remove {storage.PRETRAINED / name}.*")


def run(args: argparse.Namespace) -> int:
    model = load(args.source)
    if args.ship:
        check_shippable(model, args)
    name, scores = model.recipe.name, evaluate(model, args.seed, args.rows)
    if args.ship:
        card = {key: value for key, value in model.card.items() if key != "open"} | {"scores": scores}
        storage.write_model(Path(storage.PRETRAINED, name), card, storage.snapshot(model.network))
    if args.json:
        print(json.dumps(storage.without_nan({"name": name, "seed": args.seed, "scores": scores}), indent=1))
    else:
        print(f"{name}, after {model.card['samples']:,} training samples\n\n{score_table(scores)}")
    return 0
