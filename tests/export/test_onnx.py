"""What is particular to ONNX: which graph a model gets, the order of its sums, and the faults of the runtime."""

from copy import deepcopy
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from helpers.export_models import wrap, zoo
from helpers.export_runners import check, onnx_feed
from helpers.random_trees import CODES, MIXED, NUMBERS, VALUES, Spec, build, greater, random_tree

import dtcore
from dtcore.data.schema import Schema
from dtcore.models.forests import ForestPredictor
from dtcore.tree.arrays import SPREAD, STOP, Asks

onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
PLAIN = Schema(MIXED.columns[:4], MIXED.names[:4])


def graph_of(model, **options):
    return onnx.load_from_string(model.export("onnx", missing_text="(missing)", **options))


def operators(model, **options):
    return [node.op_type for node in graph_of(model, **options).graph.node]


def session(model, n_threads):
    options = runtime.SessionOptions()
    options.intra_op_num_threads = n_threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return runtime.InferenceSession(graph_of(model).SerializeToString(), options)


def forest_of(trees):
    kind = dtcore.ForestClassifier if trees[0].n_classes else dtcore.ForestRegressor
    n_rows = trees[0].n_classes or 2
    model = kind(n_estimators=1).fit(np.eye(n_rows), np.arange(n_rows))
    model._predictor_, model._schema_ = ForestPredictor(trees, {}), trees[0].schema
    return model


def mixed_rows(rng, n_rows=200):
    cells = [[*VALUES, np.inf, None], [*VALUES, None], [*"abcdeyzq", None], [*CODES[3], -1, None]]
    columns = [[some[k] for k in rng.integers(len(some), size=n_rows)] for some in cells]
    return [dict(zip(PLAIN.names, row, strict=True)) for row in zip(*columns, strict=True)]


@pytest.mark.parametrize(
    "name", ["tree", "multiway", "smoothed", "forest", "boosted", "model tree", "rule set", "list"]
)
def test_the_operator_does_all_where_no_row_can_spread(name):
    found = operators(zoo()[name][0])
    assert found.count("TreeEnsemble") == 1 and b"Loop" not in graph_of(zoo()[name][0]).SerializeToString()


def test_the_loop_waits_behind_a_test_for_rows_that_spread():
    found = operators(zoo()["c45"][0])
    assert {"TreeEnsemble", "If"} <= set(found) and "Loop" not in found


def test_the_file_states_the_versions_that_run_it_rightly():
    model = zoo()["tree"][0]
    new, old = graph_of(model), graph_of(model, tree_operator=False)
    assert [(file.ir_version, file.opset_import[1].version) for file in (new, old)] == [(12, 5), (9, 4)]
    assert (new.graph.input, new.graph.output) == (old.graph.input, old.graph.output)
    assert "TreeEnsemble" not in operators(model, tree_operator=False)
    with pytest.raises(ValueError, match="tree_operator must be True or False, not 'no'"):
        model.export("onnx", tree_operator="no")


@pytest.mark.filterwarnings("ignore:column")
@pytest.mark.parametrize("special", [(), (STOP,), (STOP, SPREAD)])
def test_random_trees_and_forests_with_every_query(special, tmp_path):
    rng, cases = np.random.default_rng(len(special)), {}
    for seed in range(6):
        trees = [random_tree(rng, PLAIN, seed % 2 * 3, (1, 2, 3, 4, 5), special, depth=4) for _ in range(3)]
        cases |= {
            f"tree {seed}": (wrap(trees[0]), mixed_rows(rng)),
            f"forest {seed}": (forest_of(trees), mixed_rows(rng)),
        }
    check("onnx", cases, tmp_path)


@pytest.mark.filterwarnings("ignore:column")
def test_successive_sets_of_one_column_are_not_merged(tmp_path):
    """Their leaves have equal weights, and differ in class or in taking the missing value."""

    def subset(code, no, yes, missing=0):
        return Spec(asks=Asks.SUBSET, column=2, levels={code: 1}, children=[no, yes], missing=missing)

    a, b, c = (Spec(tuple(counts)) for counts in np.eye(3))
    root = c
    for code in range(5):
        root = subset(code, root, Spec(tuple(np.eye(3)[code % 2])))
    chains = {"classes": root, "missing": subset(0, subset(1, subset(2, b, Spec(a.counts), 1), a), Spec(a.counts))}
    rows = [{"letter": cell} for cell in [*"abcdeq", None]]
    check("onnx", {name: (forest_of([build(root, PLAIN)] * 2), rows) for name, root in chains.items()}, tmp_path)


@cache
def ensembles():
    """Each with over 80 trees, which is where the runtime starts to share out one row's trees among its threads."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    y = X.sum(axis=1) + rng.normal(size=300)
    labels, many = np.digitize(y, [-1, 1]), {"n_estimators": 90, "random_state": 0}
    classifiers = {
        "votes": dtcore.ForestClassifier(**many),
        "fractions": dtcore.ForestClassifier(max_depth=3, **many),
        "costs": dtcore.ForestClassifier(costs={(0, 1): 2}, **many),
        "adaboost": dtcore.BoostedClassifier(max_depth=3, **many),
        "gradient": dtcore.GradientBoostingClassifier(max_leaf_nodes=4, **many),
    }
    found = {name: model.fit(X, labels) for name, model in classifiers.items()}
    ranks = y.argsort().argsort() // 15  # With 20 classes, a large batch is added up a tree at a time.
    found["many fractions"] = dtcore.ForestClassifier(max_depth=3, **many).fit(X, ranks)
    found["many by adaboost"] = dtcore.BoostedClassifier(max_depth=4, **many).fit(X, ranks)
    for name in ("fractions", "adaboost", "gradient"):
        found[f"two, {name}"] = deepcopy(classifiers[name]).fit(X, y > 0)
    for name in ("gradient", "two, gradient"):  # With steps of a few tenths, many rows tie but for rounding.
        predictor = found[name]._predictor_
        steps = rng.choice([-0.3, -0.1, 0.1, 0.3], len(predictor.model.arrays.mean))
        tenths = replace(predictor.model, arrays=replace(predictor.model.arrays, mean=steps))
        tenths = replace(tenths, baseline=tenths.baseline * 0)
        found[f"{name} ties"] = found[name]._with_predictor(replace(predictor, model=tenths))
    found["regression"] = dtcore.ForestRegressor(max_depth=3, **many).fit(X, y + 10)
    found["gradient regression"] = dtcore.GradientBoostingRegressor(max_leaf_nodes=4, **many).fit(X, y + 10)

    # Every leaf has its mirror image in another tree, so the classes tie, and rounding alone picks one.
    def comb(counts):
        node = Spec(tuple(counts[-1]))
        for edge, each in zip(np.linspace(-2, 2, len(counts) - 1), counts, strict=False):
            node = greater(0, edge, node, Spec(tuple(each)))
        return build(node, NUMBERS)

    counts = rng.integers(1, 12, (45, 20, 2))
    found["ties"] = forest_of([comb(each) for each in rng.permutation([*counts, *counts[..., ::-1]])])
    return found, rng.normal(size=(300, 3))


@pytest.mark.parametrize("n_threads", [1, 2, 3])
def test_threads_and_batches_change_no_class(n_threads):
    models, X = ensembles()
    assert len(set(models["ties"].predict(X))) == 2 and np.ptp(models["ties"].predict_proba(X)) < 1e-14
    for name, model in models.items():
        running = session(model, n_threads)
        whole = running.run(None, {"X": X})
        onnx.checker.check_model(graph_of(model), full_check=True)
        if "regression" in name:
            np.testing.assert_allclose(whole[0], model.predict(X), rtol=1e-14 * (n_threads > 1), err_msg=name)
        else:
            assert (whole[0] == model.predict(X)).all(), name
            np.testing.assert_allclose(whole[1], model.predict_proba(X), rtol=1e-13, err_msg=name)
        for n_rows in (0, 1, 2, 50, 51, 128, 129):  # It shares trees out above 50 rows, in batches of 128.
            for part, expected in zip(running.run(None, {"X": X[:n_rows]}), whole, strict=True):
                assert (part.shape, part.dtype) == (expected[:n_rows].shape, expected.dtype), name
                np.testing.assert_allclose(part, expected[:n_rows], rtol=1e-13, err_msg=name)


def test_only_leaves_of_several_probabilities_need_each_tree_s_answer_for_every_row():
    apart = [name for name, model in ensembles()[0].items() if "Cast" in operators(model)[:2]]
    assert apart == ["fractions", "adaboost", "many fractions", "many by adaboost"]


def test_a_unanimous_forest_of_two_classes_is_certain():
    X, y = [[0], [0], [1], [1], [2], [2]] * 20, [0, 0, 0, 1, 1, 1] * 20
    model = dtcore.ForestClassifier(n_estimators=90, random_state=0).fit(X, y)
    assert session(model, 3).run(None, {"X": np.array([[0.0], [2.0]])})[1].tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("name", ["c45", "fractional forest", "regression", "model tree", "rule set"])
def test_a_row_alone_and_no_rows(name):
    model, rows = zoo()[name]
    running = session(model, 1)
    feed = onnx_feed(running, model, rows)
    whole = running.run(None, feed)
    for some in [slice(0), *(slice(i, i + 1) for i in range(0, len(rows), 7))]:
        for part, expected in zip(running.run(None, {k: v[some] for k, v in feed.items()}), whole, strict=True):
            np.testing.assert_array_equal(part, expected[some], strict=True)


@pytest.mark.parametrize(
    ("n_classes", "n_chains", "expected"), [(2, 1, "TreeEnsemble"), (0, 1, "TreeEnsemble"), (2, 2, "Loop")]
)
def test_a_tree_too_deep_to_load_is_cut_into_parts_or_left_to_the_loop(n_classes, n_chains, expected, tmp_path):
    def chain():
        node = Spec((1, 1))
        for x in reversed(range(1100)):
            node = greater(0, x + 0.5, Spec((1 + x % 2, 1 + x % 7)), node)
        return node

    root = chain() if n_chains == 1 else greater(1, 0.0, chain(), chain())
    model = forest_of([build(root, NUMBERS, "entropy" if n_classes else "squared_error")] * 2)
    assert {"TreeEnsemble", "Loop"} & set(operators(model)) == {expected}
    check("onnx", {"deep": (model, [{"x0": x, "x1": x % 3} for x in range(1102)])}, tmp_path)


@pytest.mark.parametrize("name", ["tree", "forest", "regression forest", "conjunctions", "extremes", "root"])
def test_the_reference_evaluator_agrees_with_the_runtime(name):
    from onnx.reference import ReferenceEvaluator

    model, rows = zoo()[name]
    running = session(model, 1)
    feed = onnx_feed(running, model, rows[::5])
    for found, expected in zip(
        ReferenceEvaluator(graph_of(model)).run(None, feed), running.run(None, feed), strict=True
    ):
        assert found == pytest.approx(expected, rel=1e-13) if found.dtype == float else (found == expected).all()
