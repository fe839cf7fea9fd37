"""The classifiers on movie reviews as raw text, beside a linear SVM: `python -m benchmarks.documents`."""

import time
from typing import Any

from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import dtcore

from .datasets import raw_reviews


def models() -> dict[str, Any]:
    ours = [
        dtcore.TreeClassifier(),
        dtcore.OptimizedTreeClassifier(),
        dtcore.C45Classifier(),
        dtcore.RuleSetClassifier(),
        dtcore.DecisionListClassifier(),
        dtcore.BoostedClassifier(),
        dtcore.ForestClassifier(),
        dtcore.ForestClassifier(n_estimators=1000),
        dtcore.GradientBoostingClassifier(),
    ]
    words = make_column_transformer((TfidfVectorizer(sublinear_tf=True), "text"))
    found = {"the majority class": DummyClassifier(), "a linear SVM on tf-idf": make_pipeline(words, LinearSVC())}
    for model in ours:
        name = repr(model)
        found[name] = model.set_params(text_features=["text"], n_jobs=1, random_state=0)
    return found


def main() -> None:
    data = raw_reviews()
    print("generated data" if data.stand_in else "movie reviews")
    for name, model in models().items():
        start = time.process_time()
        model.fit(data.X, data.y)
        fitted = time.process_time()
        accuracy = 100 * model.score(data.X_test, data.y_test)
        scored = time.process_time()
        print(f"{name:36} accuracy {accuracy:.1f}   fit {fitted - start:5.2f} s   predict {scored - fitted:.2f} s")


if __name__ == "__main__":
    main()
