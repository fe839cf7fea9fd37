import numpy as np
import pytest
from helpers.language import HELDOUT, SETTINGS, TEST, TRAIN, fitted

import dtcore.dask
from dtcore.nlp import NEW_DOCUMENT, LanguageModel

bags = pytest.importorskip("dask.bag")


def bag_of(*partitions):
    return bags.from_sequence(partitions, partition_size=1).flatten()


@pytest.mark.parametrize("memory", [None, "1K"])
@pytest.mark.parametrize("name", ["ngrams", "default", "forest", "templates"])
def test_a_bag_gives_the_model_of_its_sentences(client, name, memory, monkeypatch, tmp_path):
    monkeypatch.setattr("dtcore.nlp.lm.tree_rows.LEAST_ROWS", 700)
    partitions = [TRAIN[:1], [], [*TRAIN[1:333], NEW_DOCUMENT], [], TRAIN[333:700], [[], *TRAIN[700:]]]
    local, remote = (LanguageModel(**SETTINGS[name], memory=memory) for _ in range(2))
    local.fit(sentence for partition in partitions for sentence in partition).save(tmp_path / "local")
    dtcore.dask.fit(remote, bag_of(*partitions), client=client).save(tmp_path / "remote")
    assert (tmp_path / "remote").read_bytes() == (tmp_path / "local").read_bytes()


def test_a_generator_gives_the_same_seed_as_in_a_local_fit(client):
    local, remote = (LanguageModel(random_state=np.random.default_rng(0)) for _ in range(2))
    assert dtcore.dask.fit(remote, bag_of(TRAIN), client=client).export() == local.fit(TRAIN).export()


def test_held_out_text_may_be_a_bag_too(client):
    for heldout in (HELDOUT, bag_of(HELDOUT[:9], HELDOUT[9:])):
        lm = dtcore.dask.fit(LanguageModel(), bag_of(TRAIN[:9], TRAIN[9:]), heldout=heldout, client=client)
        assert lm.log10_probs(TEST).tolist() == fitted("default").log10_probs(TEST).tolist()


@pytest.mark.parametrize("name", SETTINGS)
def test_a_bag_is_scored_sentence_by_sentence(client, name):
    lm = fitted(name)
    expected = lm.log10_probs(TEST, independent=True).tolist()
    assert client.compute(dtcore.dask.predict(lm, bag_of(TEST[:7], [], TEST[7:]))).result() == pytest.approx(expected)


def test_mistakes_are_named(client):
    for text, cause in [
        (TRAIN, "takes a Dask bag"),
        (bag_of(["a b"]), "split it first"),
        (bag_of([], [[]]), "no words"),
    ]:
        with pytest.raises((TypeError, ValueError), match=cause):
            dtcore.dask.fit(LanguageModel(), text, client=client)
    with pytest.raises(TypeError, match="takes only a bag"):
        dtcore.dask.fit(LanguageModel(), bag_of(TRAIN), [1], client=client)
    with pytest.raises(TypeError, match="as X_val and y_val"):
        dtcore.dask.fit(dtcore.TreeClassifier(), bag_of(TRAIN), heldout=TRAIN, client=client)
