"""Let the sides of one row take turns. Each has a process of its own, so that it can be stopped and shares no pools."""

import multiprocessing
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection

from sklearn.metrics import accuracy_score, r2_score

from .datasets import Data
from .peers import OTHERS, SIDES, Contender
from .results import Row, version
from .suite import loss_on_test
from .work import Step, Work

CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}
_SHORTEST_TURN = 0.1
"""Seconds. Quicker work is repeated until it has taken this long."""
_CONTEXT = multiprocessing.get_context("fork" if "fork" in multiprocessing.get_all_start_methods() else None)


@dataclass(frozen=True)
class Rules:
    repeats: int = 15
    budget: float = 12
    """Seconds. A side takes no further turn that would bring its total above this."""
    patience: float = 8
    """Seconds. After these, a side without a floor is stopped as soon as it cannot be the fastest other peer."""
    clock: str = "wall"


def sample(call: Callable[[], object], clock: Callable[[], float]) -> float:
    """Seconds a call."""
    start, n_calls, batch = clock(), 0, 1
    while True:
        for _ in range(batch):
            call()
        n_calls = batch = n_calls + batch
        if (elapsed := clock() - start) >= _SHORTEST_TURN:
            return elapsed / n_calls


def _serve(
    pipe: Connection, make: Callable[[Data], Contender], data: Data, step: Step, boosts: bool, clock: str
) -> None:
    """Answer each True with a time, and False with the leaves and the test score, which for a booster is its loss."""
    model = make(data)
    call = partial(model.fit, data.X, data.y)
    if step != "fit":
        call()
        predict = model.predict_proba if step == "predict-proba" else model.predict
        call = partial(predict, data.X_test[:1] if step == "predict-one" else data.X_test)
    while pipe.recv():
        pipe.send(sample(call, CLOCKS[clock]))
    if boosts:
        score = loss_on_test(model, data)
    else:
        score = (r2_score if data.regression else accuracy_score)(data.y_test, model.predict(data.X_test))
    pipe.send({"leaves": int(model.get_n_leaves()), "score": float(score)})


class _Runner:
    def __init__(self, side: str, work: Work, data: Data, rules: Rules) -> None:
        self.times: list[float] = []
        self.outcome: Row = {}
        self.pipe, far_end = _CONTEXT.Pipe()
        arguments = far_end, partial(work.make, side), data, work.step, work.table == "boosting", rules.clock
        self.process = _CONTEXT.Process(target=_serve, args=arguments, daemon=True)
        self.process.start()
        far_end.close()

    def ask(self, another_turn: bool, limit: float | None = None) -> None:
        try:
            self.pipe.send(another_turn)
            if not self.pipe.poll(limit):
                self.outcome = {"stopped_after": limit}
            elif another_turn:
                self.times.append(self.pipe.recv())
            else:
                self.outcome = {"seconds": statistics.median(self.times), "times": self.times, **self.pipe.recv()}
        except (EOFError, OSError):
            self.outcome = {"failed": True}
        if self.outcome:
            self.close()

    def close(self) -> None:
        self.process.kill()
        self.process.join()


def measure(work: Work, data: Data, sides: list[str], rules: Rules) -> dict[str, Row]:
    """Each side's median and turns, leaves and score; or that it was stopped, or failed."""
    runners: dict[str, _Runner] = {}
    try:
        for _ in range(rules.repeats):
            for side in sides:
                if side not in runners:  # Not sooner: its setting up would overlap another side's turn.
                    runners[side] = _Runner(side, work, data, rules)
                runner = runners[side]
                if runner.outcome or (runner.times and sum(runner.times) + runner.times[-1] > rules.budget):
                    continue
                rivals = [each.times[0] for name, each in runners.items() if name in OTHERS and each.times]
                may_stop = side in work.also and side in OTHERS and rivals and not runner.times
                runner.ask(True, max(rules.patience, min(rivals)) if may_stop else None)
        for runner in runners.values():
            if not runner.outcome:
                runner.ask(False)
    finally:
        for runner in runners.values():
            runner.close()
    return {side: {**runner.outcome, "version": version(SIDES[side].package)} for side, runner in runners.items()}
