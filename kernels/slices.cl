// The sliced ELLPACK layout that src/sparse/slicing.hpp describes.

#define SLICE 32
#define WINDOW 1024
#define NO_OFFSET SHRT_MIN  // padding among 16-bit columns; among 32-bit ones it is -1

// What one lane of a slice owns.
typedef struct {
  long first;  // its entries are at (first + k) SLICE + lane, for k < width
  int width;
  int lane;
  int row;    // -1 for an idle lane
  int lanes;  // that share the row
  int part;   // its place among them
} Lane;

INLINE Lane lane_of(long slot, int slice_count, global const int4 *slices, global const ushort *sorted) {
  const int4 slice = slot / SLICE < slice_count ? slices[slot / SLICE] : (int4)(0);
  const int shift = slice.w >> 8, lane = slot % SLICE, position = slice.z + (lane >> shift);
  Lane own = {slice.x, slice.y, lane, -1, 1 << shift, lane & ((1 << shift) - 1)};
  if (lane >> shift < (slice.w & 255)) own.row = sorted ? (position & -WINDOW) + sorted[position] : position;
  return own;
}
