/* The least that a level of a tree can do: read each row's codes and count its class under each. */
#include <stdint.h>

/* codes: rows x width; counts: columns x 256 x 2, added to. */
void count(const uint8_t *restrict codes, const int32_t *restrict labels, int64_t n_rows, int64_t width,
           int64_t n_columns, int32_t *restrict counts)
{
    for (int64_t row = 0; row < n_rows; row++, codes += width) {
        int32_t *of_class = counts + labels[row];
        for (int64_t column = 0; column < n_columns; column++)
            of_class[512 * column + 2 * codes[column]]++;
    }
}
