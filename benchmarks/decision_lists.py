"""Decision lists on adult's official split: an asv suite, and a table with `python -m benchmarks.decision_lists`."""

import time
from functools import partial
from typing import Any

import dtcore

from .pruning import adult
from .turns import sample

OPTIONS: dict[str, dict[str, Any]] = {
    "single": {},
    "single, pruned": {"pruning": "heldout"},
    "pairs": {"max_conditions": 2},
    "pairs, pruned": {"max_conditions": 2, "pruning": "heldout"},
}


class Learn:
    params = (tuple(OPTIONS),)
    param_names = ("options",)

    def setup(self, options: str) -> None:
        self.data = adult()
        self.model = dtcore.DecisionListClassifier(**OPTIONS[options], random_state=0).fit(self.data.X, self.data.y)

    def time_fit(self, options: str) -> None:
        self.model.fit(self.data.X, self.data.y)

    def track_accuracy(self, options: str) -> float:
        return self.model.score(self.data.X_test, self.data.y_test)


def main() -> None:
    data = adult()
    print("generated data" if data.stand_in else "adult")
    for name, options in OPTIONS.items():
        model = dtcore.DecisionListClassifier(**options, random_state=0)
        seconds = sample(partial(model.fit, data.X, data.y), time.process_time)
        accuracy = 100 * model.score(data.X_test, data.y_test)
        print(f"{name:16} {len(model.rules()):6,} rules   accuracy {accuracy:.2f}   fit {seconds:.2f} s")


if __name__ == "__main__":
    main()
