import html
import json
import math
import re
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from helpers.export_models import HOSTILE, table
from helpers.export_runners import browse

import dtcore
from dtcore.cli import main
from dtcore.export.report.axes import ticks
from dtcore.export.report.calibration import groups

ATTACK = "</script><img src=x>"
LEARNERS = [name for name in dtcore.__all__ if hasattr(getattr(dtcore, name), "evaluate")]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.source, self.tags, self.texts = path.read_text("utf-8"), set(), []
        self.feed(self.source)
        self.text = "|".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        assert not {"src", "href"} & dict(attributes).keys()
        assert not re.search(r"\b(nan|inf)\b", " ".join(value or "" for _, value in attributes))

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture
def report(tmp_path):
    def write(model, X, y, **options):
        model.report(X, y, tmp_path / "report.html", **options)
        return Page(tmp_path / "report.html")

    return write


@pytest.mark.parametrize("name", LEARNERS)
def test_every_learner_reports_the_scores_of_evaluate(name, report):
    X, numbers, labels = table(sets=True)
    classifies = name.endswith("Classifier")
    y, model = labels == "high" if classifies else numbers, getattr(dtcore, name)(random_state=0, n_jobs=1)
    if "n_estimators" in model.get_params():
        model.set_params(n_estimators=3)
    page = report(model.fit(X, y), X, y)
    assert model.evaluate(X, y)._score_grid().html() in page.source
    assert ("|Calibration|" if classifies else "|Errors|") in page.text and f"{name}(" in page.text
    assert ("only the first of 3 trees" in page.text) == ("n_estimators" in model.get_params())
    assert "script" not in page.tags


def test_the_page_says_how_far_to_trust_the_scores(report):
    X, _, y = table()
    model = dtcore.TreeClassifier().fit(X, y)
    for held_out, words in {None: "It is not known whether", False: "This flatters", True: "was not fitted"}.items():
        page = report(model, X, y, held_out=held_out)
        assert words in page.text
        assert ('class="warning"' in page.source) != bool(held_out) == ("is better than the baseline" in page.text)
    assert "no better than the baseline" in report(model, X, np.roll(y, 1), held_out=True).text


def test_importances_are_those_of_the_predictions_and_not_of_fitted_noise(report):
    rng = np.random.default_rng(0)
    X = {"noise": rng.random(600), "sign": rng.integers(2, size=600)}
    y, weights = X["sign"] ^ (rng.random(600) < 0.2), np.arange(600) % 3
    model = dtcore.ForestClassifier(n_estimators=5, random_state=0).fit(X, y)
    sizes = np.average(np.abs(model.shap_values(X)[:, :, 1]), axis=0, weights=weights)
    page = report(model, X, y, sample_weight=weights)
    shown = re.search(r"\|sign\|([\d.]+)%\|noise\|", page.text)
    assert float(shown[1]) == pytest.approx(100 * sizes[1] / sizes.sum(), abs=0.05) and "of 400 rows" in page.text
    assert model.feature_importances_.argmax() == 0


def test_figures_are_not_rounded_into_other_facts(report):
    X, y = {"x": [1, 2, 10, 20]}, 1e6 + np.array([0.1, 0.2, 0.3, 0.4])
    page = report(dtcore.TreeRegressor().fit(X, y + 1e-4), X, y)
    assert "1 to 20, median 6|" in page.text and "1,000,000.1 to 1,000,000.4, median 1,000,000.2" in page.text
    assert "|R\xb2|> 0.999|" in page.text


def test_the_data(report):
    X = {
        "n": [1, 2, 250_000, None],
        "c": ["a", "a", "b", None],
        "when": pd.to_datetime(["2020-01-01", "2020-01-02", "2021-03-04", "2021-03-05"]),
        "tags": [["x"], ["x", "y"], [], None],
    }
    y = pd.Series([0, 0, 0, 1], name="churn")
    model = dtcore.TreeClassifier().fit(X, y)
    page = report(model, X | {"c": ["a", "a", "new", None]}, y, class_names=["stayed", "left"])
    for line in (
        "4 rows, 4 columns",
        "Values of churn: stayed (75%), left (25%).",
        "|n|numeric|25%|1 to 250,000, median 2|",
        "|c|categorical|25%|a (50%); categories new to the model in 1 row|",
        "|when|date|0%|2020-01-01 to 2021-03-05, median 2020-01-02|",
        "|tags|set|25%|x (50%), y (25%)|",
        "churn = left: 25%",
        "gave to churn being left",
    ):
        assert line in page.text
    assert "gave to churn being 0" in report(model, X, y, pos_label=0).text


def test_the_errors(report):
    model = dtcore.TreeRegressor().fit([[0], [1]], [10, 10])
    page = report(model, [[0]] * 100, 10 - np.arange(1.0, 101))
    assert "|50|90|99|100|50.5|" in page.text and page.source.count("<circle") == 100


@pytest.mark.parametrize(
    "y", [[5.0] * 4, [0, 1e-320, 0, 0], [1e9, 1e9 + 1e-6, 1e9, 1e9], [-1e299, 1e299, 0, 0], [1e307] * 4]
)
def test_extreme_targets(y, report):
    X = [[0], [1], [2], [3]]
    assert "|Errors|" in report(dtcore.TreeRegressor(max_depth=1).fit(X, y), X, y).text


def test_calibration_groups():
    rng = np.random.default_rng(0)
    chances, weights = rng.random(3000).round(2), rng.integers(1, 4, 3000)
    happened = rng.random(3000) < chances**2
    found, order = groups(chances, happened, None), np.argsort(chances)
    parts = np.split(order, np.cumsum([group.n_rows for group in found])[:-1])
    assert len(found) == 10 and all(250 < len(part) < 350 for part in parts)
    for group, part in zip(found, parts, strict=True):
        assert (group.predicted, group.observed) == pytest.approx((chances[part].mean(), happened[part].mean()))
        for end in group.interval:  # Wilson's ends are the rates from which the observed one is 1.96 errors away.
            assert abs(group.observed - end) == pytest.approx(1.96 * math.sqrt(end * (1 - end) / len(part)), abs=1e-9)
    weighted = groups(chances, happened, weights.astype(float))
    repeated = groups(chances.repeat(weights), happened.repeat(weights), None)
    assert [group.observed for group in weighted] == pytest.approx([group.observed for group in repeated])


def test_ticks_are_few_and_within_the_span():
    rng = np.random.default_rng(0)
    for low, width in rng.normal(size=(300, 2)) * 10.0 ** rng.integers(-3, 4, (300, 2)):
        found = ticks(low, low + abs(width))
        assert 2 <= len(found) <= 6 and low <= found[0] < found[-1] <= low + abs(width)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["TreeClassifier", "ForestClassifier", "DecisionListClassifier"])
def test_the_size_is_bounded(name, report):
    rng, long = np.random.default_rng(0), "\"<'&, \\" * 1000
    X = {f"{long}{j}": [f"{long}{k}" for k in rng.integers(20, size=400)] for j in range(3)}
    X |= {f"n{j}": rng.random(400) for j in range(300)}
    y = pd.Series([f"{long}{k}" for k in rng.integers(150, size=400)], name=long)
    model = getattr(dtcore, name)(**{"n_estimators": 3} if name == "ForestClassifier" else {})
    page = report(model.fit(X, y), X, y)
    assert len(page.source.encode()) < 1_000_000 and max(map(len, page.texts[3:])) < 3000
    assert "Only the 100 columns that matter most" in page.text


def test_a_failure_leaves_the_earlier_file(tmp_path):
    X, _, y = table()
    model, path = dtcore.TreeClassifier(max_depth=2).fit(X, y), tmp_path / "report.html"
    path.write_text("earlier")
    for options in ({"pos_label": "?"}, {"held_out": "yes"}, {"class_names": ["a"]}, {"sample_weight": [1]}):
        with pytest.raises(ValueError, match=next(iter(options))):
            model.report(X, y, path, **options)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]


def test_it_needs_no_matplotlib(tmp_path):
    code = "import sys, dtcore; X, y = [[0], [1]], [0, 1]; dtcore.TreeClassifier().fit(X, y).report(X, y)"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'matplotlib' not in sys.modules"], cwd=tmp_path, check=True)
    assert "svg" in Page(tmp_path / "report.html").tags


MEASURE = """<script>
const boxes = [...document.querySelectorAll(".tree text")].map(each => each.getBoundingClientRect());
const meet = (a, b) => a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
document.title = JSON.stringify({
    tags: [...new Set([...document.querySelectorAll("body *")].map(each => each.localName))],
    text: document.body.textContent,
    overlaps: boxes.filter((a, i) => boxes.slice(0, i).some(b => meet(a, b))).length,
    overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
});
</script>"""


def test_in_a_narrow_browser_text_stays_text(tmp_path, report):
    levels = [ATTACK, *HOSTILE[:7]]
    X, y = {ATTACK: levels * 5}, pd.Series([ATTACK + str(k % 3) for k in range(8)] * 5, name=ATTACK + "y")
    model = dtcore.TreeClassifier(categorical_features=[ATTACK]).fit(X, y)
    page = report(model, X, y, title="</title>" + ATTACK, pos_label=ATTACK + "1")
    # The page's policy would stop the measuring script, and hide a failure to escape.
    dom = browse(tmp_path, re.sub("<meta http-equiv.*", "", page.source) + MEASURE, "--window-size=500,800")
    seen = json.loads(html.unescape(re.search("<title>(.*)</title>", dom)[1]))
    assert "img" not in seen["tags"] and "svg" in seen["tags"] and seen["text"].count(ATTACK) > 20
    assert (seen["overlaps"], seen["overflow"]) == (0, 0)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ([], "Scored on the training rows. This flatters"),
        (["--cv", "3"], "Scored on 240 cross-validated rows. Each of 3"),
        (["--test-fraction", "0.25"], "Scored on 60 test rows. These rows are a random 25%"),
        (["--test", "new.csv"], "Scored on 9 test rows. These rows are from new.csv"),
        (["--test", "rows.csv"], "Scored on the training rows. This flatters"),
    ],
)
def test_the_command_line(flags, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, _, y = table()
    rows = pd.DataFrame(X | {"size": y})
    rows.to_csv("rows.csv", index=False)
    rows[:9].assign(x=0.5).to_csv("new.csv", index=False)
    assert not main(["train", "rows.csv", "--target", "size", "--report", "r.html", *flags])
    page = Page(tmp_path / "r.html")
    assert next(text for text in page.texts if text.startswith("Scored on")).startswith(words)
    assert "Predicting size" in page.text and "This flatters" in page.text


@pytest.mark.parametrize("flags", [["rows.csv"], ["m", "-o", "./m"], ["no/r.html"], ["-"]])
def test_the_command_line_overwrites_no_input_or_model(flags, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rows.csv").write_text("x,y\n1,a\n2,b\n")
    assert main(["train", "rows.csv", "--target", "y", "--report", *flags]) == 2
    assert [each.read_text() for each in tmp_path.iterdir()] == ["x,y\n1,a\n2,b\n"]
    assert "-o needs" not in capsys.readouterr().err
