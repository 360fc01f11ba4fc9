"""`course update`: bring a learner's notebooks up to the present lessons, and keep their copies in work/."""

import argparse
import sys
from pathlib import Path

from course.teaching.build import find_root


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("notebooks", nargs="*", type=Path, metavar="NOTEBOOK", help="default: all those in work/")
    parser.add_argument("--fill", action="store_true", help="only copy the lessons that work/ lacks from notebooks/")


def run(args: argparse.Namespace) -> int:
    """A notebook that cannot be updated is left as it is, and does not stop the others."""
    try:
        from course.teaching.work import fill, notebooks_in, update
    except ModuleNotFoundError as error:
        raise ValueError(f"updating needs {error.name}; install it with `pip install -e '.[teach]'`") from None
    if args.fill and args.notebooks:
        raise ValueError("--fill takes no notebooks")
    try:
        root = find_root(Path.cwd())
    except ValueError:
        root = find_root(Path(__file__).parent)  # an editable install knows its copy of the course
    status = 0
    if not args.notebooks:
        try:
            for line in fill(root, warn=args.fill):
                print(line)
        except OSError as error:
            print(f"course update: {error}", file=sys.stderr)
            status = 1
    for given in [] if args.fill else args.notebooks or [root / "work"]:
        for path in notebooks_in(given) if given.is_dir() else [given]:
            try:
                print(update(path, root, must_be_a_lesson=path == given), flush=True)
            except (ValueError, OSError) as error:
                print(f"course update: {path.name} was left alone: {error}", file=sys.stderr)
                status = 1
    return status
