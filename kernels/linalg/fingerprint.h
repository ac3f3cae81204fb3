// The integers that a pass over a pattern leaves. Shared by host and device.
#pragma once

enum {
  // Two sums of hashes, in which an entry and its twin cancel.
  FINGERPRINT_LOW_HASH,
  FINGERPRINT_HIGH_HASH,
  // Maxima. A row i is counted from the end, as rows - i, so that zero means none.
  FINGERPRINT_LONGEST_ROW,
  FINGERPRINT_WITHOUT_DIAGONAL,
  FINGERPRINT_UNSORTED,
  FINGERPRINT_SLOTS
};
