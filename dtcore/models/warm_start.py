"""Adding rounds to a fitted boosted model."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from dtcore.learners.gradient.rounds import Boosted
from dtcore.models.dataset import Given, LocalDataset, SplitOff
from dtcore.models.options import OptionError
from dtcore.models.spec import DataOptions, DataSpec
from dtcore.models.sum_predictor import SumPredictor
from dtcore.threads import count_threads


@dataclass(eq=False, repr=False)
class MoreRows(LocalDataset):
    """Rows in the columns and classes of the model that is to learn more from them."""

    earlier: SumPredictor

    def check(self, loss: str, directions: dict[int, int]) -> None:
        """Refuse options of which the earlier rounds would make a lie."""
        if loss != self.earlier.loss:
            raise OptionError(f"warm_start cannot change the loss from {self.earlier.loss} to {loss}")
        if not directions.items() <= self.earlier.directions.items():
            raise OptionError("warm_start cannot add to monotonic_cst, since the earlier rounds did not keep the limit")

    def after_earlier(self, new: Boosted, are_changes: bool) -> Boosted:
        """With the earlier rounds' losses first. With `are_changes`, the new ones count from 0."""

        def joined(old: NDArray[np.float64], more: NDArray[np.float64]) -> NDArray[np.float64]:
            if not len(old) + len(more):
                return old
            losses = np.full(new.model.n_rounds + 1, np.nan)
            if len(more):
                losses[-len(more) :] = more + (np.nan_to_num(old[-1]) if are_changes and len(old) else 0)
            losses[: len(old)] = old
            return losses

        training = joined(self.earlier.training_losses, new.training_losses)
        return Boosted(new.model, training, joined(self.earlier.heldout_losses, new.heldout_losses))


def read_more(
    spec: DataSpec, earlier: SumPredictor, given: Given, options: DataOptions, heldout: Given | SplitOff
) -> MoreRows:
    assert isinstance(heldout, Given)
    spec = replace(spec, options=options)
    examples = spec.examples(*given, None)
    if spec.n_classes and (is_new := examples.y < 0).any():
        raise ValueError(f"warm_start cannot add a class, and y has a new one in row {is_new.argmax()}")
    examples = examples._replace(weights=spec.reweigh(examples.y, examples.weights))
    return MoreRows(spec, examples, count_threads(options.n_jobs), given, heldout, earlier)
