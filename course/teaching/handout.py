"""`course handout`: the learner's notebooks alone, in a folder to give to a class."""

import argparse
from pathlib import Path

from course.teaching.address import Address
from course.teaching.build import SOURCES, choose, find_root
from course.teaching.grading.cells import read_notebook
from course.teaching.private import load
from course.teaching.private_source import PrivateSource


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("lessons", nargs="*", metavar="LESSON", help="lesson numbers, such as 01 (default: all)")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="the folder to write them to")
    parser.add_argument("--exercises", type=Path, metavar="FILE", help="your own exercises, set without their answers")


def run(args: argparse.Namespace) -> int:
    """The notebooks are made afresh, since those in notebooks/ may hold the instructor's own answers."""
    try:
        import nbformat

        from course.teaching.private_cells import add_private
        from course.teaching.render import render
    except ModuleNotFoundError as error:
        raise ValueError(f"handing out needs {error.name}; install it with `pip install -e '.[teach]'`") from None
    try:
        root = find_root(Path.cwd())
    except ValueError:
        root = find_root(Path(__file__).parent)  # an editable install knows its copy of the course
    address = Address.read(root / SOURCES / "address.json")
    private = load(args.exercises) if args.exercises else []
    if private and args.exercises.resolve().is_relative_to(args.out.resolve()):
        raise ValueError(f"{args.exercises} lies inside {args.out}, and would go to the students with it")
    notebooks, remarks = {}, {}
    for source in choose(root, args.lessons):
        notebook, path = render(source, False, address), args.out / f"{source.stem}.ipynb"
        if own := [exercise for exercise in private if exercise.lesson == source.name[:2]]:
            taken = {name for s in read_notebook(nbformat.writes(notebook).encode()).statements for name in s.binds}
            if clash := [exercise.name for exercise in own if exercise.name in taken]:
                raise ValueError(f"lesson {source.name[:2]} already uses the name {clash[0]}; rename your exercise")
            add_private(notebook.cells, own, PrivateSource(args.exercises, private))
        if private:
            remarks[path] = f", with {', '.join(exercise.name for exercise in own) or 'none of your exercises'}"
        notebooks[path] = (nbformat.writes(notebook) + "\n").encode()
    for path, content in notebooks.items():
        if path.exists() and path.read_bytes() != content:
            raise ValueError(f"{path} exists and differs, so nothing was written; move it or choose another --out")
    args.out.mkdir(parents=True, exist_ok=True)
    for path, content in notebooks.items():
        if not path.exists():
            path.write_bytes(content)
        print(f"{path}{remarks.get(path, '')}")
    if not address.repo_url:
        print("Students without the course, as on Colab, also need its wheel: `pip wheel --no-deps .` makes it.")
    return 0
