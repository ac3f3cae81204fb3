// Moves items of any size between an array and a message, on the device.
#pragma once
#include "device/device.hpp"

namespace gpupc {

// An array of items. Like a vector's right-hand sides, it may have several planes, which follow each other.
struct ItemLayout {
  std::size_t item_bytes;  // a multiple of 4
  int planes = 1;
  int items_per_plane = 0;
};

// In each plane, item k of the message = item index_k of the array.
void gather_items(const Device &device, const Buffer<int> &index, const Memory &array, const ItemLayout &layout,
                  const Memory &message);

// Likewise for integers, which come to the host.
std::vector<int> download_items(const Device &device, const Buffer<int> &index, const Buffer<int> &array);

// The transpose, for items that consist of doubles. `by_index` lists all k so that index_k does not fall.
void add_items(const Device &device, const Buffer<int> &index, const Buffer<int> &by_index, const Memory &message,
               const ItemLayout &layout, const Memory &array);

}  // namespace gpupc
