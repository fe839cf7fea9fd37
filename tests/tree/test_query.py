import json
import pickle
from datetime import date, datetime, timedelta, timezone

import numpy as np
import pytest

from dtcore.tree.query import Query


@pytest.mark.parametrize(
    ("query", "text"),
    [
        (Query.greater("age", 38.5), "age > 38.5"),
        (Query.greater(np.int64(2), np.float32(3)), "x2 > 3"),
        (Query.greater("day", date(2020, 1, 2)), "day > 2020-01-02"),
        (Query.equals("word", np.str_("it's")), 'word == "it\'s"'),
        (Query.isin("tag", {"NNS", "NN", 1, 2.5}), "tag in {1, 2.5, 'NN', 'NNS'}"),
        (Query.contains("sentence", "car"), "'car' in sentence"),
        (Query.missing("a\nb"), "'a\\nb' is missing"),
        (Query.each("tag"), "each value of tag"),
        (Query.intervals("freq", np.array([0.05, 0.1])), "freq cut at 0.05, 0.1"),
    ],
)
def test_text_and_round_trips(query, text):
    assert str(query) == text
    copies = Query(**json.loads(json.dumps(vars(query)))), pickle.loads(pickle.dumps(query))
    assert {query, *copies, eval(repr(query))} == {query}
    assert [str(copy) for copy in copies] == [text, text]


def test_instants_are_equal_in_any_unit_or_zone():
    east = datetime(2020, 1, 1, 2, tzinfo=timezone(timedelta(hours=2)))
    instants = east, date(2020, 1, 1), np.datetime64("2020-01"), np.datetime64("2020-01-01", "ns")
    assert {Query.greater("t", instant).values for instant in instants} == {(1577836800.0,)}


@pytest.mark.parametrize(
    ("make", "arguments", "error", "cause"),
    [
        (Query.greater, ("x", np.nan), ValueError, "cannot be nan"),
        (Query.greater, ("x", np.datetime64("NaT", "s")), ValueError, "cannot be nan"),
        (Query.greater, ("x", "3"), TypeError, "number or an instant"),
        (Query.equals, ("x", None), ValueError, "Query.missing"),
        (Query.equals, ("x", [1]), TypeError, "a category is"),
        (Query.isin, ("x", "abc"), TypeError, "collection"),
        (Query.isin, ("x", []), ValueError, "at least one"),
        (Query.intervals, ("x", [2, 2]), ValueError, "must rise"),
        (Query.each, (-1,), ValueError, "negative"),
        (Query.each, (1.5,), TypeError, "name or a position"),
    ],
)
def test_bad_queries_are_refused(make, arguments, error, cause):
    with pytest.raises(error, match=cause):
        make(*arguments)


def test_the_repr_of_a_query_on_instants_makes_it_again():
    query = Query.intervals("day", [np.datetime64("2020-01-01"), np.datetime64("2020-01-02T03:04:05.5"), 1e300])
    assert repr(query).startswith("Query.intervals('day', [np.datetime64('2020-01-01'), ")
    assert (again := eval(repr(query))) == query and again.instants
