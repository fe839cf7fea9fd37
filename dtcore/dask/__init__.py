"""Train and predict on a Dask cluster. Needs dtcore's `dask` extra."""

try:
    import distributed as _distributed  # noqa: F401
except ImportError as error:
    raise ImportError("dtcore.dask needs Dask, which comes with dtcore's `dask` extra") from error

from dtcore.dask.fitting import fit
from dtcore.dask.prediction import predict, predict_proba

__all__ = ["fit", "predict", "predict_proba"]
