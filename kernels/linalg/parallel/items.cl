// A message has `count` items in each plane, and the array `stride`. An item has `width` words. A work-item owns a word
// of the message.
#include "device/scalar.clh"

// message_k = array at index_k
kernel void gather_items(int count, int width, int planes, int stride, global const int *index,
                         global const uint *array, global uint *message) {
  const long at = get_global_id(0), word = at % width, k = at / width % count, plane = at / width / count;
  if (plane < planes) message[at] = array[(plane * stride + index[k]) * width + word];
}

// array at index_k += message_k. Of the k that have one index, the first in `by_index` adds all, in that order.
kernel void add_items(int count, int width, int planes, int stride, global const int *index, global const int *by_index,
                      global const double *message, global double *array) {
  const long at = get_global_id(0), word = at % width, first = at / width % count, plane = at / width / count;
  const int target = index[by_index[first]];
  if (plane >= planes || (first > 0 && index[by_index[first - 1]] == target)) return;
  double sum = 0;
  for (long next = first; next < count && index[by_index[next]] == target; ++next) {
    sum += message[(plane * count + by_index[next]) * width + word];
  }
  array[(plane * stride + target) * width + word] += sum;
}
