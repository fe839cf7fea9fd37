"""Trees that can be worked out by hand."""

from pathlib import Path

import pytest

import dtcore
from dtcore import Query, TreeClassifier, TreeRegressor

XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]


@pytest.fixture(scope="module")
def restaurant():
    return dtcore.read_table(Path(__file__).parents[2] / "examples" / "restaurant.csv", target="Wait")


def test_tagging_by_minimum_error_rate():
    words = ["John", "can", "bring", "the", "can", "to", "the", "table"]
    tags = ["NN", "MOD", "VBF", "DET", "NN", "PRE", "DET", "NN"]
    pool = [Query.equals("word", word) for word in dict.fromkeys(words)]
    pool += [Query.equals("previous", tag) for tag in dict.fromkeys(tags)]
    X = {"word": words, "previous": ["start", *tags[:-1]]}
    model = TreeClassifier(criterion="error", queries=pool).fit(X, tags)
    steps = model.trace()
    assert [step.objective for step in steps] == pytest.approx([5 / 8, 3 / 8, 1 / 4, 1 / 8, 0])
    assert [step.query for step in steps[1:]] == [
        Query.equals("word", "the"),
        Query.equals("word", "bring"),
        Query.equals("word", "to"),
        Query.equals("previous", "NN"),
    ]
    assert model.predict(X).tolist() == tags


def test_restaurant_gains(restaurant):
    gains = dtcore.rank_columns(*restaurant)
    assert next(iter(gains)) == "Pat" and list(gains.values()) == sorted(gains.values(), reverse=True)
    assert gains["Pat"] == pytest.approx(0.541, abs=5e-4) and gains["Type"] == pytest.approx(0, abs=1e-9)


def test_restaurant_tree(restaurant):
    model = TreeClassifier(categorical_split="multiway").fit(*restaurant)
    node, asked = model.tree_.root, []
    assert node.impurity == pytest.approx(1) and model.trace()[1].objective == pytest.approx(0.459, abs=5e-4)
    while node.children:
        asked.append(node.query)
        node = max(node.children, key=lambda child: child.impurity)
    assert asked == [Query.each(name) for name in ("Pat", "Hun", "Type", "Fri")]
    assert len(model.tree_.root.children) == 3 and model.score(*restaurant) == 1


@pytest.mark.parametrize(
    "model", [*(TreeClassifier(criterion=c) for c in ("entropy", "gain_ratio", "gini")), TreeRegressor()]
)
def test_xor_is_learned_though_the_first_split_gains_nothing(model):
    assert model.fit(*XOR).predict(XOR[0]).tolist() == XOR[1]
    assert model.get_depth() == 2 and model.trace()[1].gain == 0


@pytest.mark.parametrize("options", [{"criterion": "error"}, {"min_impurity_decrease": 1e-6}])
def test_xor_is_left_alone_where_a_split_must_gain(options):
    assert TreeClassifier(**options).fit(*XOR).get_n_leaves() == 1
