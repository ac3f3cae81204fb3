#include "linalg/parallel/items.hpp"

namespace gpupc {
namespace {

template <class Word, class... Arguments>
void launch_on_words(const Device &device, std::string_view name, const Buffer<int> &index, const ItemLayout &layout,
                     const Arguments &...arguments) {
  const auto count = static_cast<int>(index.size()), width = static_cast<int>(layout.item_bytes / sizeof(Word));
  Kernel &kernel = device.kernel("linalg/parallel/items", {}, name);
  kernel.launch(kernel.cover(index.size() * width * layout.planes), count, width, layout.planes, layout.items_per_plane,
                index, arguments...);
}

}  // namespace

void gather_items(const Device &device, const Buffer<int> &index, const Memory &array, const ItemLayout &layout,
                  const Memory &message) {
  launch_on_words<cl_uint>(device, "gather_items", index, layout, array, message);
}

std::vector<int> download_items(const Device &device, const Buffer<int> &index, const Buffer<int> &array) {
  const Buffer<int> gathered = device.allocate<int>(index.size());
  gather_items(device, index, array, {sizeof(int)}, gathered);
  return device.download<int>(gathered);
}

void add_items(const Device &device, const Buffer<int> &index, const Buffer<int> &by_index, const Memory &message,
               const ItemLayout &layout, const Memory &array) {
  launch_on_words<double>(device, "add_items", index, layout, by_index, message, array);
}

}  // namespace gpupc
