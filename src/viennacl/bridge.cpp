// The C functions behind gpupc/viennacl.hpp. The matrix and the vectors exist only on the caller's device.
#include <climits>

#include "device/driver_error.hpp"
#include "gpupc/opencl.h"
#include "linalg/blocking.hpp"
#include "linalg/vector_operations.hpp"
#include "precond/methods.hpp"
#include "precond/refresh.hpp"
#include "precond/zero_rows.hpp"

using namespace gpupc;

struct GPUPCOpenCL {
  Device device;
  int block_size;
  std::optional<ZeroRows> zero_rows = {};  // if the method takes them
  std::unique_ptr<Preconditioner> preconditioner = {};
  Refresher refresher = {};
  SharedPattern pattern = {};
  Vector input = {};  // a copy of the vector that is overwritten; there is one only while the last set-up is good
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

Scalars borrow_scalars(cl_mem memory, std::size_t count) {
  return {Memory::borrowed(memory, count * sizeof(double)), Field::real};
}

}  // namespace

const char *GPUPCOpenCLCreate(cl_command_queue queue, const char *type, int block_size, int levels, GPUPCOpenCL **pc) {
  return message_from([&] {
    const Method &method = method_named(type ? type : "");
    require(block_size >= 1 && levels >= 0, "The block size starts at 1, and the levels of fill at 0");
    require(queue, "The matrix must have its entries in OpenCL memory");
    Choices choices;
    choices.factors.fill_level = levels;
    auto made = std::make_unique<GPUPCOpenCL>(GPUPCOpenCL{Device::on_queue(queue), block_size});
    configure(made->preconditioner, made->device, method, choices);
    if (method.repairs_singular_matrices(choices)) made->zero_rows.emplace();
    *pc = made.release();
  });
}

const char *GPUPCOpenCLFactor(GPUPCOpenCL *pc, size_t rows, size_t columns, cl_mem row_start, cl_mem column,
                              cl_mem values) {
  return message_from([&] {
    Vector input = std::exchange(pc->input, {});
    require(rows == columns && rows < INT_MAX && rows % pc->block_size == 0,
            "The matrix must be square, of under 2^31 rows, and a whole number of blocks");
    require(row_start && column && values, "The matrix must have its entries in OpenCL memory");
    const auto size = static_cast<int>(rows);
    const PatternImport import(pc->device, size, size, row_start, column, pc->pattern);
    pc->pattern = import.pattern();
    const Scalars as_given = borrow_scalars(values, pc->pattern->entries());
    const Matrix scalars{pc->pattern, BlockShape(), import.in_order(as_given, BlockShape())};
    const Matrix blocks = with_block_size(scalars, pc->block_size);
    const std::optional<Failure> failure =
        pc->refresher.refresh(*pc->preconditioner, {pc->zero_rows ? pc->zero_rows->filled(blocks) : blocks});
    if (failure) throw Error(Cause::argument, failure->message());
    pc->input = input && input.size() == size ? input : Vector(pc->device, Field::real, size);
  });
}

const char *GPUPCOpenCLApply(GPUPCOpenCL *pc, size_t size, cl_mem vector) {
  return message_from([&] {
    require(static_cast<bool>(pc->input), "The last factorization failed");
    require(vector && size == static_cast<size_t>(pc->input.size()),
            "The vector must be in OpenCL memory and have the matrix's size");
    const Vector callers(pc->device, borrow_scalars(vector, size), pc->input.size());
    copy(callers, pc->input);
    pc->preconditioner->apply(pc->input, callers);
  });
}

void GPUPCOpenCLDestroy(GPUPCOpenCL *pc) { delete pc; }
