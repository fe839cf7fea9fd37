import html
import json
import re
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers.export_models import HOSTILE, table, wrap, zoo
from helpers.export_runners import browse, call, tool
from helpers.random_trees import chain

import dtcore
from dtcore.cli import main
from dtcore.export.pictures.abridge import shortened
from dtcore.export.pictures.diagram import View, diagram
from dtcore.tree.query import show_name

pytestmark = pytest.mark.filterwarnings("ignore:Glyph")


@pytest.fixture
def pyplot():
    pytest.importorskip("matplotlib").use("agg")
    from matplotlib import pyplot

    yield pyplot
    pyplot.close("all")


def hostile():
    return dtcore.TreeClassifier(categorical_split="multiway").fit({"</b>&\\N": HOSTILE * 3}, HOSTILE * 3)


@pytest.mark.parametrize(
    "name", ["multiway", "hostile", "model tree", "sets", "conjunctions", "boosted", "root", "ties"]
)
def test_nothing_overlaps_or_leaves_the_figure(name, pyplot):
    ax = zoo()[name][0].plot()
    ax.figure.set_dpi(200)
    renderer = ax.figure.canvas.get_renderer()
    texts = [text.get_window_extent(renderer) for text in ax.texts]
    boxes = [each.get_window_extent(renderer) for each in ax.patches if hasattr(each, "get_boxstyle")]
    assert 0 < len(boxes) < len(texts)
    assert not any(a.overlaps(b) for group in (texts, boxes) for a, b in combinations(group, 2))
    for text in texts:
        assert all(ax.figure.bbox.contains(*corner) for corner in text.corners())
        for box in boxes:
            assert not box.contains(*text.corners().mean(0)) or all(box.contains(*each) for each in text.corners())


def test_large_models_are_cut_down(pyplot):
    texts = [text.get_text() for text in wrap(chain(3000)).plot(max_leaves=4).texts]
    assert texts.count("x0") == 3 and any(text.endswith("2,998 leaves") for text in texts)
    X = {"c": [f"level{i}" for i in range(500)] * 2}
    assert "+244\xa0more" in dtcore.TreeClassifier().fit(X, np.arange(1000) % 2).export("dot")
    wide = dtcore.TreeClassifier(categorical_split="multiway").fit(X, np.arange(1000) % 2)
    assert "485 branches" in wide.export("dot", max_leaves=16)
    with pytest.raises(ValueError, match="lower max_leaves"):
        wrap(chain(3000)).plot(max_leaves=None)
    with pytest.raises(ValueError, match="tree must be below 6"):
        zoo()["forest"][0].plot(tree=6)


@pytest.mark.parametrize("criterion", ["entropy", "gini", "error", "squared_error"])
def test_the_objective_curves(criterion, pyplot):
    X, y, labels = table()
    kind, y = (dtcore.TreeRegressor, y * 1000) if criterion == "squared_error" else (dtcore.TreeClassifier, labels)
    model = kind(criterion=criterion, max_leaf_nodes=6).fit(X, y)
    training, heldout, _ = model.plot_objective(X, y).lines
    assert training.get_xdata().tolist() == [1, 2, 3, 4, 5, 6]
    assert training.get_ydata().tolist() == [step.objective for step in model.trace()]
    assert ("smoothed" in heldout.get_label()) == (criterion == "entropy")
    assert heldout.get_ydata() == pytest.approx(training.get_ydata(), rel=0.1 if criterion == "entropy" else 1e-9)


def test_the_curve_of_a_smoothed_tree_says_so(pyplot):
    X, _, labels = table()
    model = dtcore.TreeClassifier(criterion="gini", smoothing="em", random_state=0).fit(X, labels)
    assert model.plot_objective(X, labels).lines[1].get_label() == "held-out, of the smoothed tree"


def test_importances(pyplot):
    model = zoo()["hostile"][0]
    ax = model.plot_importances()
    ax.figure.canvas.draw()
    assert [bar.get_width() for bar in ax.patches] == sorted(model.feature_importances_, reverse=True)


@pytest.mark.parametrize("style", ["dark_background", {"figure.facecolor": "none"}])
def test_text_stands_out_on_a_dark_style_or_page(style, pyplot):
    with pyplot.style.context(style):
        ax = zoo()["conjunctions"][0].plot(max_leaves=3, ax=pyplot.figure(dpi=200).add_subplot())
        ax.figure.canvas.draw()
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())[::-1] / 255
    on_black = pixels[..., :3].mean(2) * pixels[..., 3]
    for text in ax.texts:
        left, bottom, right, top = map(int, text.get_window_extent().extents)
        assert np.ptp(on_black[bottom:top, left:right]) > 0.4, text


def test_names_that_are_cut_stay_distinct(pyplot):
    columns, levels, classes = ([f"{kind * 150}{end}{kind * 150}" for end in "12"] for kind in "xvc")
    X = {columns[0]: [levels[0], levels[1]] * 4, columns[1]: [0, 0, 1, 1] * 2}
    y = [classes[k] for k in (0, 0, 0, 1)] * 2
    tree = dtcore.TreeClassifier().fit(X, y)
    drawn = [text.get_text() for text in tree.plot().texts]
    rules = [text.get_text() for text in dtcore.DecisionListClassifier().fit(X, y).plot().texts]
    ticks = [text.get_text() for text in tree.plot_importances().get_yticklabels()]
    dot = re.split("[<>]", tree.export("dot").replace("<br/>", ""))
    for texts, kinds in ((drawn, "xvc"), (rules, "xc"), (drawn[-6:-4], "c"), (ticks, "x"), (dot, "xvc")):
        assert max(map(len, texts)) < 250
        whole = "".join(texts).replace("\n", "")
        assert all(f"{kind}{end}{kind}" in whole for kind in kinds for end in "12")


def test_any_texts_are_told_apart():
    rng = np.random.default_rng(0)
    texts = {"".join(rng.choice(["a", "b"], rng.integers(90, 100), p=[0.98, 0.02])) for _ in range(300)}
    short = shortened(sorted(texts), 30).values()
    assert len(set(short)) == len(texts) and max(map(len, short)) < 80


def test_levels_that_would_look_alike_are_quoted():
    for levels, labels in (([1, "1"], {"1", "'1'"}), (["a, b", "c"], {"'a, b'", "c"})):
        model = dtcore.TreeClassifier(categorical_features=["x"]).fit({"x": levels}, [0, 1])
        assert labels <= {arrow.label.strip("\xa0*") for arrow in diagram(model._subject(), View()).boxes[0].arrows}


def test_close_thresholds_are_not_rounded_alike():
    model = dtcore.TreeClassifier().fit({"x": [1e6, 1e6 + 2**-10, 1e6 + 2**-9]}, list("abc"))
    assert len(set(re.findall(r"&gt; ([\d.]+)", model.export("dot")))) == 2


def test_graphviz_shows_names_as_they_are(tmp_path):
    models = [hostile(), *(zoo()[name][0] for name in ("sets", "conjunctions", "model tree", "root", "forest"))]
    drawn = call(tmp_path, tool("dot"), "-Tsvg", text="".join(model.export("dot") for model in models))
    pictures = [ElementTree.fromstring("<svg" + part.partition("<svg")[2]) for part in drawn.split("<?xml")[1:]]
    assert len(pictures) == len(models)
    texts = {each.text.replace("\xa0", " ").strip() for each in pictures[0].findall(".//{*}text")}
    assert texts >= {"</b>&\\N", *(repr(name) if ", " in name else show_name(name) for name in HOSTILE)}


def test_a_list_is_a_narrow_graph():
    source = zoo()["rule set"][0].export("dot")
    rules = [set(group.split("; ")) for group in re.findall(r"rank=same; (.*); }", source)]
    failures = dict(re.findall(r"(\d+) -> (\d+) \[label=< no >", source))
    assert max(map(len, rules)) > 2
    for rule in rules:
        assert {failures[box] for box in rule if box in failures} == {str(max(map(int, rule)) + 1)}


def test_notebooks():
    shown = hostile()._repr_html_()
    assert "<script" not in shown and "</script>" not in shown and html.escape("R&D<x") in shown
    for model, _ in zoo().values():
        ElementTree.fromstring(re.sub(r"&(nbsp|rarr);| open\b", "", model._repr_html_()))
    assert dtcore.TreeClassifier()._repr_html_() is None


USE_THE_PAGE = """<script>
const count = () => document.querySelectorAll(".row").length, seen = [];
byId("collapse").click(); seen.push(count());
document.querySelector(".row").click(); seen.push(count());
byId("expand").click(); seen.push(shown.length, count());
byId("search").value = "<" + "/script>"; byId("search").dispatchEvent(new Event("input"));
seen.push(document.querySelector(".found").textContent);
document.title = JSON.stringify(seen);
</script>"""


def test_the_page_in_a_browser(tmp_path):
    rng, n = np.random.default_rng(0), 12_000
    model = dtcore.TreeClassifier().fit({"x": rng.random(n), "z": rng.random(n)}, rng.choice(HOSTILE[4:8], n))
    assert model.tree_.node_count > 10_000
    page = model.export("html")
    assert not re.search(r"https?:|\bsrc=|\bhref=", page)
    dom = browse(tmp_path, page + USE_THE_PAGE)
    closed, opened, n_rows, n_drawn, found = json.loads(html.unescape(re.search("<title>(.*)</title>", dom)[1]))
    assert (closed, opened, n_rows) == (1, 3, model.tree_.node_count)
    assert n_drawn < 200 and "</script><!--" in found


def test_the_command_line(tmp_path, pyplot, capsys):
    zoo()["ties"][0].save(model := str(tmp_path / "m"))
    for name, start in {
        "a.png": b"\x89PNG",
        "a.pdf": b"%PDF",
        "a.svg": b"<?xml",
        "a.py": b'"""',
        "Oak.java": b"/**",
    }.items():
        assert not main(["export", model, "-o", str(tmp_path / name)])
        assert (tmp_path / name).read_bytes().startswith(start)
    assert "class Oak " in (tmp_path / "Oak.java").read_text()
    assert not main(["export", model, "--format", "sql", "--probability", "True"])
    assert capsys.readouterr().out.strip() == zoo()["ties"][0].export("sql", probability=True)
    assert not main(["export", model, "--format", "dot", "--max-levels", "all", "--pos-label", "False"])
    assert capsys.readouterr().out == zoo()["ties"][0].export("dot", max_levels=None, pos_label=False)
    assert main(["export", model, "--format", "c", "--max-depth", "2"]) == 2
    assert "no option 'max_depth'" in capsys.readouterr().err
