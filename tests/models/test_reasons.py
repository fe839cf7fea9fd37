"""`shap_values`, `expected_value_` and `reasons` of fitted models."""

import gc
import pickle
import weakref

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from helpers.slow_shapley import expected_answer, shapley_values

import dtcore
from dtcore import Reason
from dtcore.data.frame import Sets, dense_column
from dtcore.tree.lookups import derived_columns

pytestmark = pytest.mark.filterwarnings("ignore:column 'shop' has 40 levels")


def table(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": np.where(rng.random(n_rows) < 0.15, np.nan, rng.integers(18, 80, n_rows)),
            "plan": rng.choice(["free", "monthly", "yearly", None], n_rows),
            "shop": [f"s{k}" for k in rng.integers(40, size=n_rows)],
            "tags": [set(rng.choice(["a", "b", "c"], 2).tolist()) for _ in range(n_rows)],
            "review": [" ".join(rng.choice(["good", "bad", "so", "very"], 2)) for _ in range(n_rows)],
            "same": 1.0,
        }
    )
    y = X.age.fillna(90) / 20 + 2 * (X.plan == "free") * ["a" in tags for tags in X.tags] - X.review.str.contains("bad")
    return X, (y + [int(shop[1:]) % 3 for shop in X.shop] + rng.normal(0, 0.3, n_rows)).to_numpy()


X, Y = table(400, 0)
NEW = table(30, 1)[0].assign(plan=lambda rows: rows.plan.where(rows.index % 7 > 0, "trial"))
TWO, THREE = np.where(Y > 4, "high", "low"), np.digitize(Y, [3, 5])
MODELS = [
    (dtcore.TreeClassifier(smoothing="em"), THREE),
    (dtcore.TreeClassifier(categorical_split="multiway", missing="fractional"), TWO),
    (dtcore.TreeClassifier(max_depth=3, costs={("low", "high"): 9}), TWO),
    (dtcore.TreeRegressor(), Y),
    (dtcore.OptimizedTreeClassifier(max_leaf_nodes=6, effort="low"), TWO),
    (dtcore.C45Classifier(), THREE),
    (dtcore.BoostedClassifier(n_estimators=4), THREE),
    (dtcore.ForestClassifier(n_estimators=5, random_state=0), TWO),
    (dtcore.ForestRegressor(n_estimators=5, random_state=0), Y),
    (dtcore.GradientBoostingClassifier(n_estimators=8), TWO),
    (dtcore.GradientBoostingClassifier(n_estimators=8), THREE),
    (dtcore.GradientBoostingRegressor(n_estimators=8, subsample=0.5), Y),
    (dtcore.GradientBoostingRegressor(n_estimators=8, loss="poisson"), np.abs(Y)),
]


@pytest.fixture(params=MODELS, ids=lambda each: repr(each[0]), scope="module")
def model(request):
    unfitted, y = request.param
    return type(unfitted)(**unfitted.get_params() | {"text_features": ["review"]}).fit(X, y)


def answers(model, rows):
    for method in ("decision_function", "predict_proba", "predict"):
        if hasattr(model, method):
            return getattr(model, method)(rows)


def test_values_add_up_to_the_answer(model, tmp_path):
    values, wanted = model.shap_values(NEW), answers(model, NEW)
    assert values.shape == (len(NEW), X.shape[1], *wanted.shape[1:]) and not values[:, -1].any()
    assert np.shape(model.expected_value_) == wanted.shape[1:]
    assert values.sum(axis=1) + model.expected_value_ == pytest.approx(wanted, abs=1e-12)
    model.save(tmp_path / "model")
    for twin in (dtcore.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(twin.shap_values(NEW[NEW.columns[::-1]]), values)
    assert model.shap_values(NEW[:0]).shape == (0, *values.shape[1:]) and model.reasons(NEW[:0]) == []


def test_reasons_are_the_weightiest_values_for_the_prediction(model):
    values = model.shap_values(NEW)
    if hasattr(model, "classes_"):
        codes = np.searchsorted(model.classes_, model.predict(NEW))
        values = values[np.arange(len(NEW)), :, codes] if values.ndim == 3 else values * (2 * codes[:, None] - 1)
    cells = NEW.astype(object).where(NEW.notna(), None).to_dict("records")
    for rows in (NEW, iter(cells)):
        for reasons, row, amounts in zip(model.reasons(rows, k=2), cells, values, strict=True):
            best = sorted(zip(X.columns, amounts, strict=True), key=lambda each: -abs(each[1]))[:2]
            assert reasons == [(name, row[name], pytest.approx(amount)) for name, amount in best if amount]
    assert all("same" not in [each.name for each in reasons] for reasons in model.reasons(NEW, k=10**30))


def wide_rows(model, rows):
    """Each as `slow_branch` takes it, with the derived columns."""
    total = model._predictor_.model
    frame, schema, columns = total.widen(model._encode(rows)[0]), total.wide_schema, []
    for j, column in enumerate(schema.columns):
        cells = dense_column(frame, schema, j) if j in frame.columns else np.full(len(rows), np.nan)
        if isinstance(cells, Sets):
            columns.append([each.tolist() for each in np.split(cells.items, cells.start[1:-1])])
        else:
            columns.append([None if x != x or (x == -1 and column.kind != "numeric") else x for x in cells.tolist()])
    return list(zip(*columns, strict=True))


@pytest.mark.parametrize("with_pairs", [False, True])
def test_boosted_values_equal_their_definition(with_pairs):
    rows, y = table(3000, 2)
    if with_pairs:
        y = y + 3 * ((rows.plan == "free") ^ rows.shop.str.contains("[13579]$"))
    model = dtcore.GradientBoostingRegressor(n_estimators=4, max_leaf_nodes=12, text_features=["review"]).fit(rows, y)
    total = model._predictor_.model
    reads = {j: (j,) for j in range(X.shape[1])}
    for lookup, derived in zip(total.lookups, derived_columns(total.schema, total.lookups), strict=True):
        reads |= dict.fromkeys(derived, lookup.columns)
    players = sorted({reads[j] for tree in total.trees for j in tree.used_columns.tolist()})
    assert (2,) in players or with_pairs
    assert any(len(player) == 2 for player in players) == with_pairs

    def of_tree(tree, row, known):
        arrays = tree.arrays
        return expected_answer(tree, row, lambda at: reads[arrays.column[at]] in known, arrays.mean.item, arrays.rows)

    for row, found in zip(wide_rows(model, NEW[:3]), model.shap_values(NEW[:3]), strict=True):
        values = shapley_values(players, lambda known, row=row: sum(of_tree(tree, row, known) for tree in total.trees))
        wanted = [
            sum(value / len(player) for player, value in values.items() if j in player) for j in range(len(found))
        ]
        assert found == pytest.approx(wanted, abs=1e-13)


def for_shap(tree, scale, boosted):
    nodes = list(map(tree.node, range(tree.node_count)))

    def each(of_split, of_leaf=-1):
        return np.array([of_leaf if node.is_leaf else of_split(node) for node in nodes])

    return {
        "children_left": each(lambda node: node.children[0].id),
        "children_right": each(lambda node: node.children[1].id),
        "children_default": each(lambda node: node.children[node.missing].id),
        "feature": each(lambda node: node.query.column),
        "threshold": each(lambda node: node.query.values[0] if node.query.kind == "greater" else np.inf, 0.0),
        "value": scale * np.array([[node.mean] if node.distribution is None else node.distribution for node in nodes]),
        "node_sample_weight": np.array([node.rows if boosted else node.weight for node in nodes], float),
    }


def test_values_equal_the_shap_package_s_and_feed_its_plots():
    shap, pyplot = pytest.importorskip("shap"), pytest.importorskip("matplotlib.pyplot")
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(500, 12))
    y = rows[:, :6].sum(axis=1) + rows[:, 6] * rows[:, 7]
    rows[rng.random(rows.shape) < 0.05] = np.nan
    for model, target, scale in (
        (dtcore.ForestClassifier(n_estimators=4), np.digitize(y, [-1, 1]), 1 / 4),
        (dtcore.GradientBoostingClassifier(n_estimators=9), y > 0, 1),
        (dtcore.ForestRegressor(n_estimators=4), y, 1 / 4),
    ):
        trees = [for_shap(tree, scale, scale == 1) for tree in model.fit(rows, target).trees_]
        wanted = shap.TreeExplainer({"trees": trees}).shap_values(rows[:40], check_additivity=False)
        assert model.shap_values(rows[:40]) == pytest.approx(wanted, abs=1e-10)
    explanation = shap.Explanation(model.shap_values(rows[:40]), np.full(40, model.expected_value_), rows[:40])
    for draw, drawn in ((shap.plots.beeswarm, explanation), (shap.plots.waterfall, explanation[0])):
        draw(drawn, show=False)
        assert "Feature 0" in " ".join(map(str, pyplot.gcf().axes[0].get_yticklabels()))
        pyplot.close("all")


def test_what_is_prepared_follows_the_fit_and_goes_with_it():
    model = dtcore.TreeClassifier().fit([[0], [1]], [0, 1])
    model.expected_value_[:] = 7
    assert model.expected_value_.tolist() == [0.5, 0.5]
    prepared = weakref.ref(model._shapley())
    assert model.fit([[0], [1], [1], [1]], [0, 1, 1, 1]).shap_values([[0]]).tolist() == [[[0.75, -0.75]]]
    gc.collect()
    assert prepared() is None


def test_rounding_is_no_reason():
    assert dtcore.TreeRegressor().fit([[0], [1], [2]], [0.1, 0.2, 0.3]).reasons([[1]]) == [[]]


def test_a_stump_by_hand():
    model = dtcore.TreeClassifier().fit({"age": [20, 30, 40, 50]}, ["no", "no", "no", "yes"])
    assert model.expected_value_.tolist() == [0.75, 0.25]
    assert model.shap_values([[55], [25]]).tolist() == [[[-0.75, 0.75]], [[0.25, -0.25]]]
    assert model.reasons([[55], [25]]) == [[Reason("age", 55, 0.75)], [Reason("age", 25, 0.25)]]


@pytest.mark.parametrize(
    ("reason", "words"),
    [
        (Reason("age", 55.0, 0.21349), "age is 55 (+0.213)"),
        (Reason("debt", 123456789.0, -48211.7), "debt is 123456789 (-48212)"),
        (Reason("rate", float(np.float32(0.1)), 1e-5), "rate is 0.1 (+1e-05)"),
        (Reason("a\nb", "x\ty", 1), "'a\\nb' is 'x\\ty' (+1)"),
        (Reason("job", None, -1), "job is missing (-1)"),
        (Reason("tags", frozenset("ba"), 2), "tags is {'a', 'b'} (+2)"),
        (Reason("review", "so " * 99, 2), f"review is '{'so ' * 19}...' (+2)"),
    ],
)
def test_a_reason_in_words(reason, words):
    assert str(reason) == words


def test_a_value_is_the_user_s_own():
    days = np.arange("2020-01-01", "2020-01-05", dtype="M8[D]")
    assert dtcore.TreeRegressor().fit({"day": days}, [0, 0, 1, 1]).reasons({"day": days})[3][0].value == "2020-01-04"
    pooled = dtcore.TreeRegressor(min_samples_level=2).fit({"job": list("aabc")}, [0, 0, 1, 1])
    assert [each.value for [each] in pooled.reasons({"job": ["c", "new", "a", None]})] == ["c", "new", "a", None]
    sets = dtcore.TreeRegressor().fit({"tags": [{"a"}, {"b"}]}, [0, 1])
    assert [each.value for [each] in sets.reasons([{"tags": {"a", "z"}}, {}])] == [{"a", "z"}, None]


def test_reasons_of_a_very_wide_sparse_table():
    rows = scipy.sparse.csr_matrix(([2.0] * 50, (range(50), [999_999] * 50)), shape=(2000, 1_000_000))
    found = dtcore.TreeRegressor().fit(rows, np.arange(2000) < 50).reasons(rows)
    assert found[0] == [("x999999", 2, pytest.approx(0.975))] and found[-1] == [("x999999", 0, pytest.approx(-0.025))]


@pytest.mark.parametrize("kind", [dtcore.TreeClassifier, dtcore.ForestClassifier, dtcore.GradientBoostingClassifier])
def test_a_model_that_asks_nothing_has_no_reasons(kind):
    for y in ([0, 0], [0, 1]):
        model = kind().fit([[1], [1]], y)
        assert not model.shap_values([[2]]).any() and model.reasons([[2]]) == [[]] and model.explain([[2]])


@pytest.mark.parametrize("kind", [dtcore.ModelTreeRegressor, dtcore.RuleSetClassifier, dtcore.DecisionListClassifier])
def test_other_models_point_to_explain(kind):
    model = kind().fit(X[["age"]], THREE)
    with pytest.raises(ValueError, match=f"{kind.__name__} has no Shapley values.*`explain`"):
        model.reasons(NEW)
    assert not hasattr(model, "expected_value_")


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="not fitted"):
        dtcore.ForestRegressor().shap_values(X)
    with pytest.raises(ValueError, match="more than float64 can hold"):
        dtcore.TreeRegressor().fit([[0], [1]], [-1.7e308, 1.7e308]).shap_values([[0]])
    for k in (0, 1.5, True):
        with pytest.raises(ValueError, match="k"):
            dtcore.TreeRegressor().fit([[0]], [0]).reasons([[0]], k)


def test_a_forest_s_explanation_is_short_and_points_to_reasons():
    model = dtcore.ForestClassifier().fit(X[["age", "plan"]], TWO)
    *paths, pointer, verdict = model.explain(NEW[:1])[0].splitlines()
    assert len(paths) == 3 and pointer.startswith("97 more trees") and "reasons(X)" in pointer
    assert verdict == f"In all, y = {model.predict(NEW[:1])[0]}"


def test_a_boosted_explanation_agrees_with_the_reasons():
    model = dtcore.GradientBoostingRegressor(n_estimators=9).fit(X.drop(columns="review"), Y)
    for text, reasons in zip(model.explain(NEW), model.reasons(NEW), strict=True):
        told = [(line.split()[2], float(line.split()[0])) for line in text.splitlines()[1:4]]
        assert told == [(each.name, pytest.approx(each.contribution, rel=1e-5)) for each in reasons]
