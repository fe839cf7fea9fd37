"""Running text on a cluster gives the local model."""

import pandas as pd
import pytest
from helpers.clusters import cut
from helpers.documents import reviews

import dtcore.dask
from dtcore import ForestClassifier, TreeClassifier

X, SCORES = reviews(200)
TABLE = pd.DataFrame(X | {"label": SCORES > 0})
TABLE.loc[:49, "review"] = None  # A whole partition.


@pytest.mark.parametrize(
    "model", [TreeClassifier(min_samples_level=2), ForestClassifier(n_estimators=3, random_state=0)]
)
def test_partitions(model, client):
    model.set_params(text_features=["review"])
    expected = model.fit(TABLE[list(X)], TABLE["label"]).export("text"), model.predict(TABLE).tolist()
    model = dtcore.dask.fit(model, cut(TABLE, 4), "label", client=client)
    assert (
        model.export("text"),
        dtcore.dask.predict(model, cut(TABLE, 3)).compute(scheduler="sync").tolist(),
    ) == expected


@pytest.mark.parametrize("column", ["review", 0])
def test_a_file_whose_texts_are_all_numerals(column, tmp_path, in_process):
    (tmp_path / "a.csv").write_text("label,review\nyes,Great fun\nno,so dull\nyes,great\n")
    (tmp_path / "b.csv").write_text("label,review\nyes,007\nno,7\n")
    model = dtcore.dask.fit(TreeClassifier(text_features=[column]), tmp_path, "label")
    assert model._schema_.columns[0].levels == ("007", "7", "dull", "fun", "great", "so")
    assert dtcore.dask.predict(model, tmp_path).compute(scheduler="sync").tolist() == ["yes", "no", "yes", "yes", "no"]
