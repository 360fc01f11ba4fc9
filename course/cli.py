"""The `course` command."""

import argparse
import importlib
import sys

# Each module has `add_arguments(parser)` and `run(args)`. Only the chosen one is imported.
COMMANDS = {
    "train": ("course.commands.train", "train a model by its recipe"),
    "evaluate": ("course.commands.evaluate", "score a model beside its baselines and the published figure"),
    "study": ("course.commands.study", "rerun one of the comparisons that the lessons plot"),
    "bench": ("course.commands.bench", "time each tuned path beside its plain version"),
    "update": ("course.teaching.update", "move your answers and cells into the present lessons"),
    "build": ("course.teaching.build", "generate the notebooks from their sources"),
    "grade": ("course.teaching.grade", "mark a class's notebooks"),
    "gradebook": ("course.teaching.gradebook", "gather marks into the file that Canvas or Moodle imports"),
    "handout": ("course.teaching.handout", "collect the learner's notebooks, without solutions"),
}


def main(argv: list[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(prog="course", description="Sort and Span: networks that learn algorithms.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (module, purpose) in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose)
        if words[:1] == [name]:
            importlib.import_module(module).add_arguments(command)
    args = parser.parse_args(words)
    try:
        return importlib.import_module(COMMANDS[args.command][0]).run(args)
    except (ValueError, FloatingPointError, OSError) as error:
        print(f"course {args.command}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f"course {args.command}: stopped. Run the same command again to finish.", file=sys.stderr)
        return 130
