"""Bind the arrays of an encoded table once, for every tree and thread that reads it."""

cimport cython
from cython cimport floating
from libc.stdlib cimport free

from dtcore.kernels.common.memory cimport allocate_zeros

import numpy as np

from dtcore.kernels.encode.sparse import transpose


@cython.final
cdef class BoundLayout:
    """A Layout, and the arrays that it points into. Describe each column by exactly one of the `set_` methods."""

    def __cinit__(self, int32_t n_columns, int32_t n_groups):
        self.arrays = []
        self.layout.columns = <Column*>allocate_zeros(n_columns * sizeof(Column))
        self.layout.groups = <ItemGroup*>allocate_zeros(n_groups * sizeof(ItemGroup))
        self.layout.n_columns = n_columns
        self.layout.sparse_group, self.layout.has_only_numbers = -1, True
        self.needs_row_ids = n_groups > 0

    def __dealloc__(self):
        free(self.layout.columns)
        free(self.layout.groups)

    @property
    def most_items(self):
        """Of any group: all sparse columns' distinct values, a set column's members, or a column's many levels."""
        return self.layout.most_items

    def set_byte(self, int32_t index, Holds holds, int32_t byte, int32_t n_codes, const double[::1] lower=None):
        """A column at one byte of each row's codes. A numeric one has each code's least value."""
        cdef Column* column = &self.layout.columns[index]
        if (<int64_t>self.layout.n_bins + n_codes + 1) >> 31:
            raise ValueError("the columns have more than 2,147,483,647 bins in all; a smaller max_bins gives fewer")
        column.holds, column.byte, column.n_codes, column.group = holds, byte, n_codes, -1
        column.first_bin = self.layout.n_bins
        self.layout.has_only_numbers &= holds == NUMBERS
        self.layout.n_bins += n_codes + 1
        if lower is not None:
            self.arrays.append(lower)
            column.lower = &lower[0]

    def set_mixed(self, int32_t index, const uint8_t[::1] mixed, const floating[:] raw):
        """Say which codes of a numeric byte column stand for several values, and where those values are."""
        cdef Column* column = &self.layout.columns[index]
        self.arrays += [mixed, raw]
        column.mixed, column.raw, column.stride = &mixed[0], <const char*>&raw[0], raw.strides[0]
        column.is_float32 = floating is float
        self.needs_row_ids = True

    def set_ranks(self, int32_t index, const uint16_t[:] ranks, const double[::1] by_rank):
        """Give a column with mixed codes each row's rank, or 65,535 if it is missing. `by_rank` ends with NaN."""
        cdef Column* column = &self.layout.columns[index]
        self.arrays += [ranks, by_rank]
        column.ranks, column.rank_stride = &ranks[0], ranks.strides[0] // 2
        column.by_rank, column.n_ranks = &by_rank[0], by_rank.shape[0] - 1

    def set_group(
        self, int32_t index, Holds holds, int32_t n_codes, const int64_t[::1] start, const int32_t[::1] items,
        const double[::1] lower=None,
    ):
        """A column of codes with -1 for missing (`start` is None), or of sets in which item n_codes is missing."""
        cdef Column* column = &self.layout.columns[index]
        self.arrays += [start, items, lower]
        column.holds, column.byte, column.n_codes, column.group = holds, -1, n_codes, self.layout.n_groups
        self.layout.groups[column.group] = ItemGroup(NULL, &items[0], n_codes + 1, NULL, 0, 0, NULL, NULL, NULL, 0)
        self.layout.has_only_numbers &= holds == NUMBERS
        self.layout.most_levels = max(self.layout.most_levels, n_codes + 1)
        if start is not None:
            self.layout.groups[column.group].start = &start[0]
        if lower is not None:
            column.lower = &lower[0]
        self.layout.n_groups += 1
        self.layout.most_items = max(self.layout.most_items, n_codes + 1)

    def list_by_item(self, int32_t index, const int64_t[::1] start, const int32_t[::1] items):
        """Given a set column's arrays again, list each member's rows, for nodes that draw only a few. O(entries)."""
        cdef ItemGroup* group = &self.layout.groups[self.layout.columns[index].group]
        by_item = transpose(start, items, group.n_items)
        cdef const int32_t[::1] item_start = by_item[0].astype(np.int32), item_rows = by_item[1]
        self.arrays += [item_start, item_rows]
        group.item_start, group.item_rows, group.n_rows = &item_start[0], &item_rows[0], <int32_t>start.shape[0] - 1

    def set_sparse(
        self, const int32_t[::1] indices, const uint8_t[::1] holds, const int32_t[::1] first_item,
        const int32_t[::1] column_of, const double[::1] values, const int64_t[::1] start, const int32_t[::1] items,
        bint absent_is_zero,
    ):
        """All sparse columns. Column indices[j] has the items first_item[j]:first_item[j + 1], the last for missing."""
        cdef Column* column
        cdef Py_ssize_t j
        by_item = transpose(start, items, column_of.shape[0])
        cdef const int32_t[::1] item_start = by_item[0].astype(np.int32), item_rows = by_item[1]
        first_items = np.searchsorted(column_of, np.arange(self.layout.n_columns + 1, dtype=np.int32))
        cdef const int32_t[::1] column_start = np.asarray(item_start)[first_items]
        self.arrays += [column_of, values, start, items, item_start, item_rows, column_start]
        self.layout.sparse_group = self.layout.n_groups
        self.layout.groups[self.layout.sparse_group] = ItemGroup(
            &start[0], &items[0], <int32_t>column_of.shape[0], &column_of[0], absent_is_zero,
            np.any(np.less(values, 0)), &item_start[0], &item_rows[0], &column_start[0], <int32_t>start.shape[0] - 1,
        )
        self.layout.n_groups += 1
        self.layout.most_items = max(self.layout.most_items, <int32_t>column_of.shape[0])
        for j in range(indices.shape[0]):
            column = &self.layout.columns[indices[j]]
            column.holds, column.byte, column.group = <Holds>holds[j], -1, self.layout.sparse_group
            column.first_item, column.n_codes = first_item[j], first_item[j + 1] - first_item[j] - 1
            column.lower = &values[first_item[j]]
            if column.holds != NUMBERS:
                self.layout.most_levels = max(self.layout.most_levels, column.n_codes + 1)
