// The sliced ELLPACK layout that src/sparse/slicing.hpp describes.

#define SLICE 32
#define WINDOW 1024
#define NO_OFFSET SHRT_MIN  // padding among 16-bit columns; among 32-bit ones it is -1

// What one lane of a slice owns.
typedef struct {
  long first;  // its entries are at (first + k) SLICE + lane, for k < width
  int width;
  int lane;
  int row;  // -1 for an idle lane
  int position;
  int lanes;  // that share the row
  int part;   // its place among them
  int rider;  // a row without entries that it also owns, or -1
  int rider_position;
} Lane;

INLINE Lane lane_of(long slot, int slice_count, global const int4 *slices, global const ushort *sorted) {
  const int4 slice = slot / SLICE < slice_count ? slices[slot / SLICE] : (int4)(0);
  const int rows = slice.w & 63, riders = slice.w >> 6 & 63, shift = slice.w >> 12 & 7;
  const int lane = slot % SLICE, window = slice.z & -WINDOW;
  Lane own = {slice.x,
              slice.y,
              lane,
              -1,
              slice.z + (lane >> shift),
              1 << shift,
              lane & ((1 << shift) - 1),
              -1,
              window + (slice.w >> 15) + lane};
  if (lane >> shift < rows) own.row = sorted ? window + sorted[own.position] : own.position;
  if (lane < riders) own.rider = window + sorted[own.rider_position];
  return own;
}
