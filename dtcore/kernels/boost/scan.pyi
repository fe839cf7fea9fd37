from typing import final

from dtcore.kernels.boost.table import BinnedTable
from dtcore.kernels.criteria.interface import Criterion

@final
class HistogramSearch:
    def __init__(self, table: BinnedTable, criterion: Criterion, is_plain: bool = False) -> None: ...
