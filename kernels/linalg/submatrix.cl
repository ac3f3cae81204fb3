// C = a region of A, moved to the top left, plus B. A null B is zero.
#include "linalg/pattern.clh"

#define REGION_PARAMETERS int first_row, int region_rows, int first_column, int region_columns

// The pattern of C. It runs twice: without c_column it writes the rows' lengths to c_start, and with it their columns,
// at the offsets that c_start then holds. A work-item owns a row.
kernel void unite_rows(int rows, PATTERN_PARAMETERS(a), REGION_PARAMETERS, PATTERN_PARAMETERS(b), global int *c_start,
                       global int *c_column) {
  const long i = get_global_id(0);
  if (i >= rows) return;
  int in_a = 0, a_end = 0, in_b = b_start ? b_start[i] : 0;
  const int b_end = b_start ? b_start[i + 1] : 0;
  if (i < region_rows) {
    in_a = lower_bound(a_column, a_start[first_row + i], a_start[first_row + i + 1], first_column);
    a_end = lower_bound(a_column, in_a, a_start[first_row + i + 1], first_column + region_columns);
  }
  int length = 0;
  for (; in_a < a_end || in_b < b_end; ++length) {
    const int of_a = in_a < a_end ? a_column[in_a] - first_column : INT_MAX;
    const int of_b = in_b < b_end ? b_column[in_b] : INT_MAX;
    if (c_column) c_column[c_start[i] + length] = min(of_a, of_b);
    in_a += of_a <= of_b;
    in_b += of_b <= of_a;
  }
  if (!c_column) c_start[i] = length;
}

// The values of C, whose blocks have `width` doubles. A work-item owns a block.
kernel void add_entries(int rows, int width, PATTERN_PARAMETERS(a), global const double *a_values, REGION_PARAMETERS,
                        PATTERN_PARAMETERS(b), global const double *b_values, PATTERN_PARAMETERS(c),
                        global double *c_values) {
  const long at = get_global_id(0);
  if (at >= c_start[rows]) return;
  const int i = row_of(c_start, rows, at), j = c_column[at];
  const bool in_region = i < region_rows && j < region_columns;
  const long in_a = in_region ? find_entry(a_start, a_column, first_row + i, first_column + j) : -1;
  const long in_b = b_start ? find_entry(b_start, b_column, i, j) : -1;
  for (int word = 0; word < width; ++word) {
    const double of_a = in_a < 0 ? 0 : a_values[in_a * width + word];
    c_values[at * width + word] = of_a + (in_b < 0 ? 0 : b_values[in_b * width + word]);
  }
}
