// The C functions behind gpupc/viennacl.hpp.
#include "gpupc/opencl.h"
#include "opencl/error.hpp"
#include "precond/preconditioner.hpp"
#include "sparse/vector_space.hpp"

using namespace gpupc;

struct GPUPCOpenCL {
  Device device;
  Settings settings;
  int block_size;
  MatrixCopy copy;
  Survey analysed_for;
  std::unique_ptr<Preconditioner> preconditioner;
  std::optional<VectorSpace> space;  // only while the factors are good
  Buffer input;
};

namespace {

template <class Body>
const char *message_from(const Body &body) noexcept {
  thread_local std::string message;
  try {
    body();
    return nullptr;
  } catch (...) {
    message = current_error().what();
    return message.c_str();
  }
}

void require(bool condition, const char *message) {
  if (!condition) throw Error(Cause::argument, message);
}

Pattern download_pattern(const Device &device, int rows, cl_mem row_start, cl_mem column) {
  Pattern pattern;
  pattern.start.resize(rows + std::size_t{1});
  device.read(Buffer::borrowed(row_start), pattern.start.data(), pattern.start.size() * sizeof(int));
  require(pattern.start[0] == 0 && std::is_sorted(pattern.start.begin(), pattern.start.end()),
          "The matrix's row offsets must rise from 0 and stay under 2^31");
  pattern.column.resize(pattern.start.back());
  device.read(Buffer::borrowed(column), pattern.column.data(), pattern.column.size() * sizeof(int));
  for_each_index(rows, [&](int row) {
    int previous = -1;
    for (const int next : pattern.view()[row]) {
      require(std::exchange(previous, next) < next && next < rows, "Each row's columns must rise, within the matrix");
    }
  });
  return pattern;
}

}  // namespace

const char *GPUPCOpenCLCreate(cl_command_queue queue, const char *type, int block_size, int levels, GPUPCOpenCL **pc) {
  return message_from([&] {
    const std::string name = type ? type : "";
    require(name == "gpuisai" || name == "gpuilu" || name == "gpuicc", "The type is gpuisai, gpuilu or gpuicc");
    require(block_size >= 1 && levels >= 0, "The block size starts at 1, and the levels of fill at 0");
    Settings settings;
    settings.fill = levels;
    settings.isai = settings.single = name == "gpuisai";
    settings.cholesky = name == "gpuicc";
    if (settings.isai) settings.order = Order::multicolour;
    if (settings.cholesky) settings.shift = Shift::positive_definite;
    const Device device = Device::on_queue(queue);
    *pc = new GPUPCOpenCL{device, settings, block_size, MatrixCopy(device), {}, {}, {}, {}};
  });
}

const char *GPUPCOpenCLFactor(GPUPCOpenCL *pc, size_t rows, size_t columns, cl_mem row_start, cl_mem column,
                              cl_mem values) {
  return message_from([&] {
    pc->space.reset();
    require(rows == columns && rows < INT_MAX && rows % pc->block_size == 0,
            "The matrix must be square, of under 2^31 rows, and a whole number of blocks");
    require(row_start && column && values, "The matrix must have its entries in OpenCL memory");
    const Pattern pattern = download_pattern(pc->device, static_cast<int>(rows), row_start, column);
    const HostMatrix matrix{pattern.view(), nullptr, Variant()};
    pc->copy.update(matrix, Buffer::borrowed(values));
    if (!pc->preconditioner || !(pc->copy.survey() == pc->analysed_for)) {
      pc->preconditioner.reset();
      pc->preconditioner = std::make_unique<Preconditioner>(pc->device, matrix, pc->copy, pc->block_size, pc->settings);
      pc->analysed_for = pc->copy.survey();
    }
    const std::optional<Failure> failure = pc->preconditioner->factor(matrix, pc->copy, pc->settings).failure;
    pc->copy.drop_values();
    if (failure) throw Error(Cause::argument, failure->message());
    pc->device.reserve(pc->input, rows * sizeof(double));
    pc->space.emplace(pc->device, static_cast<int>(rows), false);
  });
}

const char *GPUPCOpenCLApply(GPUPCOpenCL *pc, size_t size, cl_mem vector) {
  return message_from([&] {
    require(pc->space.has_value(), "The last factorization failed");
    require(vector && size == static_cast<size_t>(pc->space->size()),
            "The vector must be in OpenCL memory and have the matrix's size");
    const Buffer data = Buffer::borrowed(vector);
    pc->space->combine({{Term{1, data}}, 0}, pc->input);
    pc->space->flush();
    pc->preconditioner->apply(Application::whole, pc->input, data);
  });
}

void GPUPCOpenCLDestroy(GPUPCOpenCL *pc) { delete pc; }
