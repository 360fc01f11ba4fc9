"""The scores that are stored with shipped weights, as a table in a lesson."""

from collections.abc import Iterable

from IPython.display import Markdown, display

from course.evaluation.report import figure_text, find_score, table
from course.training.loading import load

BESIDE = {"published": "Published", "blind": "Blind", "untrained": "Untrained", "untrained_best": "Best untrained"}


def show_stored_scores(model: str, metrics: Iterable[str], trials: Iterable[str]) -> None:
    """A row for each metric in each trial, with those comparisons that were recorded for any of them."""
    stored, trials = load(model).card["scores"], list(trials)
    scores = [find_score(stored, metric, trial) for metric in metrics for trial in trials]
    beside = [key for key in BESIDE if any(score.get(key) is not None for score in scores)]
    rows = [[f"`{model}`, shipped", "Score", "95% interval", *(BESIDE[key] for key in beside)]]
    for score in scores:
        keys = "value", "low", "high", *beside
        value, low, high, *rest = (figure_text(score["metric"], score.get(key), score.get("share")) for key in keys)
        rows.append([f"{score['metric']}, {score['trial']}", value, "-" if low == "-" else f"{low} to {high}", *rest])
    display(Markdown(table(rows)))
