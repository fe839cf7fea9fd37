"""How any learner shows itself: exports, explanations and pictures. Their modules are imported on first use."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Frame
from dtcore.data.schema import Schema
from dtcore.data.sources import rereadable
from dtcore.models.options import check_value, one_of

if TYPE_CHECKING:
    from dtcore.export.subject import Subject


class Shown:
    """The part of a Learner that describes what `_exported` gives."""

    _schema_: Schema
    target_name_: str | None

    if TYPE_CHECKING:

        def _require_fitted(self) -> None: ...
        def _exported(self) -> Any: ...
        def _encode(self, X: Any) -> tuple[Frame, int]: ...
        def predict(self, X: Any) -> Any: ...
        @property
        def feature_importances_(self) -> NDArray[np.float64]: ...

    def export(self, format: str = "text", **options: Any) -> Any:
        """The model in another form, as text or, for "onnx", "png" and "pdf", as bytes.

        To read: "text", "rules", "json", "dot", "html", "png", "svg", "pdf".
        To run without dtcore: "python", "c", "java", "javascript", "sql", "onnx". These predict what the model does,
        or raise a ValueError that says what the format cannot express.
        """
        from dtcore.export.formats import FORMATS, export

        subject = self._subject()
        check_value("format", format, one_of(*FORMATS))
        return export(subject, format, options)

    def explain(self, X: Any) -> list[str]:
        """For each row, in words, the way to its prediction."""
        from dtcore.export.explain import explain

        X = rereadable(X)
        return explain(self._subject(), self._encode(X)[0], self.predict(X).tolist())

    def plot(self, *, max_depth: int | None = None, max_leaves: int | None = 16, tree: int = 0, ax: Any = None) -> Any:
        """Draw the model with matplotlib, and return the Axes. A new figure is sized to fit.

        A tree is cut down to `max_leaves` leaves, best splits first, and a list to that many rules. Of an ensemble, the
        tree with the position `tree` is drawn.
        """
        from dtcore.export.pictures.plot import plot

        return plot(self._subject(), max_depth, max_leaves, tree, ax)

    def plot_importances(self, *, max_columns: int = 20, ax: Any = None) -> Any:
        """Draw the largest of `feature_importances_` as bars, and return the Axes."""
        from dtcore.export.pictures.charts import plot_importances

        self._require_fitted()
        return plot_importances(self._schema_, self.feature_importances_, max_columns, ax)

    def _repr_html_(self) -> str | None:
        """Notebooks call this. None, before fitting, leaves them the plain repr."""
        from dtcore.export.pictures.page import notebook_html

        return notebook_html(self._subject()) if hasattr(self, "_schema_") else None

    def _subject(self) -> "Subject":
        from dtcore.export.subject import Subject

        self._require_fitted()
        classes = self.classes_.tolist() if hasattr(self, "classes_") else []
        return Subject(self._exported(), self._schema_, classes, self.target_name_, type(self).__name__)
