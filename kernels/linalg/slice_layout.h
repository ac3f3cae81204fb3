// The sliced ELLPACK layout, which docs/architecture.md draws. Shared by host and device.
#pragma once

enum { SLICE_LANES = 32, WINDOW_ROWS = 1024 };

// A slice is four ints, so that one load brings them all. The last packs four numbers, each from this bit on.
enum {
  SLICE_ROWS_BIT = 0,             // how many rows with entries it has
  SLICE_EMPTY_ROWS_BIT = 6,       // and how many without
  SLICE_LOG_LANES_BIT = 12,       // log2 of the lanes that share each row
  SLICE_FIRST_EMPTY_ROW_BIT = 15  // the sorted position of the first empty row, within the window
};

// Padding among the columns.
enum { NO_COLUMN = -1, NO_SHORT_OFFSET = -32768 };
