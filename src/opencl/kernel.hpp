#pragma once
#include <CL/opencl.hpp>
#include <string>
#include <tuple>
#include <type_traits>

#include "opencl/buffer.hpp"

namespace gpupc {

// What a source file is compiled for.
struct Variant {
  int block_size = 1;
  bool complex = false;
  bool single = false;  // applied matrices are stored in single precision
  int columns = 1;      // right-hand sides that one launch handles

  std::size_t scalar_bytes() const { return complex ? 16 : 8; }
  std::size_t block_bytes() const { return scalar_bytes() * block_size * block_size; }
  std::size_t stored_block_bytes() const { return block_bytes() / (single ? 2 : 1); }
  std::size_t vector_bytes(std::size_t block_rows) const { return block_rows * block_size * columns * scalar_bytes(); }
  Variant stored_as(bool in_single) const { return {block_size, complex, in_single, columns}; }
  Variant with_columns(int count) const { return {block_size, complex, single, count}; }
  auto key() const { return std::make_tuple(block_size, complex, single, columns); }
};

struct Grid {
  std::size_t groups;
  std::size_t group_size;
};

class Kernel {
 public:
  Kernel(cl::CommandQueue queue, cl::Kernel kernel, std::size_t group_size)
      : queue_(std::move(queue)), kernel_(std::move(kernel)), group_size_(group_size) {}

  // The largest work-group that it may run with: a power of two.
  std::size_t group_size() const { return group_size_; }
  Grid cover(std::size_t items) const { return {(items + group_size_ - 1) / group_size_, group_size_}; }

  // The one place that launches. Arguments are buffers, OpenCL scalars, bools (as int) and tuples of these.
  template <class... Arguments>
  void operator()(Grid grid, const Arguments &...arguments) {
    if (grid.groups == 0) return;
    cl_uint index = 0;
    (bind(index, arguments), ...);
    queue_.enqueueNDRangeKernel(kernel_, cl::NullRange, grid.groups * grid.group_size, grid.group_size);
  }

  // Launches at least `items` work-items.
  template <class... Arguments>
  void operator()(std::size_t items, const Arguments &...arguments) {
    (*this)(cover(items), arguments...);
  }

 private:
  void bind(cl_uint &index, const Buffer &buffer) {
    cl_mem handle = buffer.handle();
    kernel_.setArg(index++, sizeof(cl_mem), &handle);
  }
  void bind(cl_uint &index, bool flag) { kernel_.setArg(index++, cl_int{flag}); }
  void bind(cl_uint &index, cl_int value) { kernel_.setArg(index++, value); }
  void bind(cl_uint &index, cl_long value) { kernel_.setArg(index++, value); }
  void bind(cl_uint &index, cl_double value) { kernel_.setArg(index++, value); }
  void bind(cl_uint &index, const cl_double2 &value) { kernel_.setArg(index++, value); }
  template <class... Parts>
  void bind(cl_uint &index, const std::tuple<Parts...> &parts) {
    std::apply([&](const auto &...part) { (this->bind(index, part), ...); }, parts);
  }

  cl::CommandQueue queue_;
  cl::Kernel kernel_;
  std::size_t group_size_;
};

// The files of kernels/ that are compiled together.
enum class Program { vector, setup, apply };

// Generated at build time by cmake/EmbedKernels.cmake.
const char *program_source(Program program);

}  // namespace gpupc
