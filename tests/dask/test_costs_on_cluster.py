from copy import copy

import pytest
from helpers.clusters import cut, mixed_table
from helpers.costs import cheapest

import dtcore.dask
from dtcore import ForestClassifier, TreeClassifier

TABLE = mixed_table(200, 0)
X, Y = TABLE.drop(columns=["label", "amount"]), TABLE["label"]


@pytest.mark.parametrize("model", [TreeClassifier(), ForestClassifier(n_estimators=20, oob_score=True)], ids=repr)
def test_a_cluster_decides_as_one_machine_does(client, model):
    local = copy(model.set_params(costs={(1, 0): 6, (1, 2): 6}, max_depth=2, random_state=0)).fit(X, Y)
    dtcore.dask.fit(model, cut(X, 2), Y, client=client)
    predicted = client.compute(dtcore.dask.predict(model, cut(X, 2))).result()
    assert predicted.tolist() == cheapest(local, local.predict_proba(X))
    assert getattr(model, "oob_score_", None) == getattr(local, "oob_score_", None)


def test_an_unknown_class_is_refused(in_process):
    with pytest.raises(ValueError, match="costs names 7"):
        dtcore.dask.fit(TreeClassifier(costs={(7, 0): 6}), cut(X, 2), Y)
