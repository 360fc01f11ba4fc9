"""No score is better than the network that earned it."""

import dataclasses
import functools
import math

import pytest
import torch
from torch import nn

import course
from course.training.recipes import find_recipe
from course.viz import LiveCurve
from course.viz.style import png

fit = functools.partial(course.fit, progress=False, steps=2, batch_size=16)
compare = functools.partial(course.compare, progress=False, steps=2, batch_size=16, seeds=1, rows=20)


def score(values, answers):
    error = (answers - values).abs().mean(dim=1)
    return {
        "error": error,
        "right": error < 2,
        "far off": error > 2,
        "if small": error.where(values[:, 0] < 0.5, math.nan),
    }


COPY = course.Task(
    "copy", lambda rows, n, generator: torch.rand(rows, n, generator=generator), torch.clone, score, [3], [3]
)


class Scale(nn.Module):
    def __init__(self, then=lambda values, output: output):
        super().__init__()
        self.layer, self.then = nn.Linear(1, 1), then

    def forward(self, values):
        return self.layer(values[..., None])[..., 0]

    def answer(self, values):
        return self.then(values, self(values))


def mostly_nan():
    return Scale(lambda values, output: values.where(values[:, :1] < 0.02, math.nan))


@pytest.mark.parametrize("seed", [0, 3])
def test_no_seed_that_a_user_passes_or_types_gives_the_training_data(seed):
    drawn = []

    def sample(rows, n, generator):
        drawn.append((rows, generator.initial_seed() % 2**32))
        return COPY.sample(rows, n, generator)

    model = fit(dataclasses.replace(COPY, sample=sample), Scale, seed=seed, steps=5, batch_size=40)
    training, validation = ({stream for rows, stream in drawn if rows == count} for count in (40, 256))
    drawn.clear()
    asked = [0, 1, 2, -1, seed, 2**32, 2**31 + 1, *training]
    for each in asked:
        course.evaluate(model, seed=each, rows=2, baselines=False)
    assert len(training) == 5 and min(training) > 10**9 and len(validation) == 1
    assert len(drawn) == len(asked) and not {stream for _, stream in drawn} & (training | validation)


def test_the_model_that_learned_its_data_by_heart_is_not_met_with_it_by_chance():
    model = course.load("pointer-emst-original")
    scores = course.evaluate(model, seed=0, rows=300, baselines=False)
    assert (
        scores.find("trees right", "n = 10")["value"] < 0.05
        and scores.find("trees right", "its training set")["value"] > 0.8
    )
    for seed in 0, 1, 42:
        points = torch.rand(300, 10, 2, generator=torch.Generator().manual_seed(seed))
        assert course.tasks.trees.score(points, model.predict(points))["trees right"].float().mean() < 0.05


def test_an_answer_of_nan_counts_against_the_network():
    for scores in course.evaluate(fit(COPY, mostly_nan)), compare(COPY, {"lost": mostly_nan}, seeds=2, rows=1000):
        assert math.isnan(scores.find("error")["value"]) and math.isnan(scores.find("error")["high"])
        assert 0 < scores.find("right")["value"] < 0.05 and scores.find("far off")["value"] > 0.95
        assert all("of 1,000 answers hold NaN" in each["note"] for each in scores) and "hold NaN" in str(scores)


@pytest.mark.parametrize("kind", [torch.bool, torch.long])
def test_scores_of_nan_are_not_taken_for_the_first_choice(kind):
    class Choice(nn.Linear):
        def forward(self, values):
            scores = super().forward(values.amax(dim=1, keepdim=True))
            return scores.where(values[:, :1] < 0.1, math.nan) if values.shape[1] > 3 else scores

    def solve(values):
        return (values.amax(dim=1) < 0.5).to(kind)

    task = dataclasses.replace(COPY, solve=solve, score=lambda x, said: {"right": said == solve(x)}, test_sizes=[20])
    model = fit(task, lambda: Choice(1, 2))
    (found,) = course.evaluate(model)
    assert found["value"] < 0.15 and "hold NaN" in found["note"]
    assert model.predict([[0.5] * 4] * 2, lengths=[3, 4]).isnan().tolist() == [False, True]


def test_a_pointer_with_scores_of_nan_gets_no_credit_for_its_mask():
    class Lost(nn.Linear):
        def forward(self, points, previous):
            scores = super().forward(points).mT.expand(-1, previous.shape[1], -1)
            return scores * (math.nan if points.shape[1] > 4 else 1)

    task = dataclasses.replace(course.tasks.trees, train_sizes=[4], test_sizes=[4, 5])
    scores = course.evaluate(fit(task, lambda: course.Pointer(Lost(2, 1), "tree")), rows=10)
    assert [scores.find("valid trees", f"n = {n}")["value"] for n in (4, 5)] == [1, 0]


def test_a_seed_that_diverged_is_not_averaged_away():
    def unlucky():
        network = Scale()
        if torch.initial_seed() == 1:
            nn.init.constant_(network.layer.bias, math.inf)
        return network

    found = compare(COPY, {"mine": unlucky}, seeds=3).find("error")
    assert math.isnan(found["value"]) and len(found["seeds"]) == 2 and found["note"] == "1 of 3 seeds diverged"


def test_nan_is_no_error_on_the_courses_own_tasks():
    task = dataclasses.replace(course.tasks.sorting_distinct, train_sizes=[3], test_sizes=[3])
    model = fit(task, Scale)
    model.network.then = lambda values, output: output * math.nan
    scores = course.evaluate(model, rows=50)
    assert math.isnan(scores.find("MSEE")["value"]) and scores.find("elements right")["value"] == 0


def test_a_mean_says_how_many_rows_it_is_over():
    scores = course.evaluate(fit(COPY, Scale), rows=50_000, baselines=False)
    assert scores.find("error")["rows"] == 50_000 and "note" not in scores.find("error")
    some = scores.find("if small")
    assert 24_000 < some["rows"] < 26_000 and some["note"] == f"over {some['rows']:,} of 50,000 inputs"
    assert compare(COPY, {"mine": Scale}, rows=1500).find("error")["rows"] == 1500


def test_the_best_untrained_is_the_best_whichever_way_is_up_and_however_good_the_blind_answer():
    def both_ways(values, answers):
        outside = (answers - answers.clamp(0, 1)).abs().mean(dim=1)  # any right answer, so the blind one, has none
        return {"outside": outside, "inside": -outside, "valid": outside == 0, "invalid": outside > 0}

    scores = course.evaluate(fit(dataclasses.replace(COPY, score=both_ways), Scale))
    for metric, sign in {"outside": -1, "inside": 1, "valid": 1, "invalid": -1}.items():
        assert sign * scores.find(metric)["untrained_best"] > sign * scores.find(metric)["untrained"], metric


def test_the_seed_decides_an_answer_that_samples_and_does_not_show_it_the_inputs():
    model = fit(COPY, lambda: Scale(lambda values, output: torch.rand(values.shape)))
    before = torch.get_rng_state()
    first, again, other = (course.evaluate(model, seed).find("error") for seed in (1, 1, 2))
    assert first == again != other and first["value"] == pytest.approx(1 / 3, abs=0.03)
    assert torch.equal(before, torch.get_rng_state())


def test_a_size_past_the_limit_is_refused_before_any_input_of_that_size_is_made():
    def sample(rows, n, generator):
        assert n <= 64
        return course.tasks.graph_trees.sample(rows, n, generator)

    task, model = dataclasses.replace(course.tasks.graph_trees, sample=sample), course.load("graph-mst")
    model.recipe, network = dataclasses.replace(model.recipe, task=task), type(model.network)
    for call in (
        lambda: course.evaluate(model, sizes=[8, 513]),
        lambda: compare(task, {"mine": network}, sizes=[513]),
        lambda: fit(dataclasses.replace(task, test_sizes=[513]), network),
        lambda: model.predict(torch.zeros(1, 1, 1).expand(1, 10**6, 10**6)),
    ):
        with pytest.raises(ValueError, match="length 1 to 512, not (513|1,000,000)"):
            call()
    assert "1 to 512, not 513" in str(compare(task, ["graph-mst"], sizes=[513]))
    assert find_recipe("transformer-emst").takes.longest == 500


@pytest.mark.parametrize("name", ["cost in $ or $^", "a | b", "Ж" * 50, "Щ" * 200, "two\nlines", "_hidden"])
def test_any_name_works_in_curves_tables_and_folders(name, tmp_path):
    task = dataclasses.replace(COPY, name=name, score=lambda *given: {name: score(*given)["error"]})
    curve = LiveCurve(name)
    curve.recall([{"step": 1, "loss": 1.0}])
    scores = compare(task, {name: Scale, name + "2": Scale}, out=tmp_path)
    assert png(curve.draw()) and png(scores.plot()) and len(list(tmp_path.iterdir())) == 2
    assert len({line.replace("\\|", "").count("|") for line in str(scores).splitlines()}) == 1
    assert scores == compare(task, {name: Scale, name + "2": Scale}, out=tmp_path, callbacks=[pytest.fail])
