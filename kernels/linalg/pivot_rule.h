// How pivots are tested and repaired. Shared by host and device.
#pragma once

typedef struct {
  double relative;        // a pivot is zero at or under this fraction of the terms that it was summed from,
  double absolute;        // or at or under this
  double shift;           // added to the whole diagonal
  double relative_shift;  // this much of each diagonal block is added to it
  double repair;          // added to a zero pivot
  double sign;            // that pivots must have, unless 0
  double floating;        // unless 0, the last pivot of a floating part is grounded at or under this fraction
} PivotRule;

// Slots of a DeviceStatus. The first holds a scalar row, the last a count, and the others a block row.
enum { PIVOT_ZERO, PIVOT_OVERFLOW, PIVOT_INDEFINITE, PIVOT_GROUNDED, PIVOT_GROUNDED_COUNT, PIVOT_STATUS_SLOTS };
