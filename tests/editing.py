"""What JupyterLab 4 does to a notebook's cells, and seeded random histories of a learner who does it."""

import copy
import re

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from course.teaching.paste import BLANK


class Learner:
    def __init__(self, cells, random):
        self.cells, self.random, self.count = cells, random, 0

    def new_id(self):
        return f"{self.random.getrandbits(32):08x}-{self.random.getrandbits(16):04x}"

    def like(self, cell, source):
        """A new cell, which has the type and metadata of `cell`."""
        made = {"code": new_code_cell, "markdown": new_markdown_cell}[cell.cell_type](source, id=self.new_id())
        made.metadata = copy.deepcopy(cell.metadata)
        return made

    def split(self, place, offset):
        """Both halves keep the metadata, and the lower keeps the id."""
        cell = self.cells[place]
        self.cells.insert(place, self.like(cell, cell.source[:offset].strip("\n")))
        cell.source = cell.source[offset:].strip("\n")

    def merge(self, place, active=0):
        """This cell and the next become a new one, of the type of whichever was active."""
        pair = self.cells[place : place + 2]
        self.cells[place : place + 2] = [self.like(pair[active], "\n\n".join(cell.source for cell in pair))]

    def copy(self, place, to):
        self.cells.insert(to, pasted := self.like(self.cells[place], self.cells[place].source))
        return pasted

    def move(self, place, to):
        self.cells.insert(to, self.cells.pop(place))

    def token(self):
        """A word that nobody else has typed, by which a line can be found again."""
        self.count += 1
        return f"learner_{self.count}_"

    def answer(self, cell):
        """Fill in the blanks, or change the answer."""
        body = f'return "{self.token()}"'
        cell.source = re.sub(rf'{re.escape(BLANK)}|return "learner_\d+_"', body, cell.source)

    def type_in(self, cell):
        """Add a line above any statement or at the end, or change a line."""
        lines, word = cell.source.split("\n"), self.token()
        starts = [row for row, line in enumerate(lines) if re.match(r"\w|@", line) and lines[row - 1][:1] != "@"]
        if self.random.random() < 0.3:
            lines[self.random.randrange(len(lines))] += f"  # {word}"
        else:
            lines.insert(self.random.choice([*starts, len(lines), len(lines)]), f'print("{word}")')
        cell.source = "\n".join(lines)

    def act(self):
        """One step. Half of them are at an exercise, where most work is done."""
        random, cells = self.random, self.cells
        answers = [place for place, cell in enumerate(cells) if "# Exercise" in cell.source]
        place = random.choice(answers) if answers and random.random() < 0.5 else random.randrange(len(cells))
        cell, near = cells[place], min(max(place + random.randint(-3, 3), 0), len(cells))
        to = random.choice([near, near, random.randrange(len(cells))])
        match random.choice(["answer", "answer", "type", "type", "add", "split", "merge", "copy", "move", "install"]):
            case "answer":
                self.answer(cell)
            case "type":
                self.type_in(cell)
            case "install":
                self.type_in(next((cell for cell in cells if "sort-and-span" in cell.source), cell))
            case "add":
                kind = NotebookNode(cell_type=random.choice(["code", "markdown"]), metadata=NotebookNode())
                cells.insert(to, self.like(kind, f"{self.token()} = 1"))
            case "split":
                self.split(place, random.choice([0, *(end.end() for end in re.finditer("\n", cell.source))]))
            case "merge":
                self.merge(min(max(place - random.randrange(2), 0), len(cells) - 2), random.randrange(2))
            case "copy":
                self.answer(self.copy(place, random.choice([place + 1, to])))
            case "move":
                self.move(place, to)
