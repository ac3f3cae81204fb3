#include "petsc/pc/workspace.hpp"

#include <algorithm>

#include "device/driver_error.hpp"
#include "precond/multilevel.hpp"

namespace gpupc {
namespace {

// A slab holds so many copies of the matrix's values, which is all that a shallow refresh needs. Buffers of less than a
// megabyte come from a pool of the driver's.
constexpr std::size_t values_per_slab = 2, least_slab_bytes = 1 << 20;

// Between set-ups a PC keeps what it could do without only while it holds at most so many times the matrix, or little
// on any device.
constexpr std::size_t most_matrices = 8, little = 64 << 20;

}  // namespace

std::size_t bytes_of(const Matrix &matrix) {
  const DevicePattern &pattern = matrix.pattern->on_device();
  return matrix.values.bytes() + pattern.start.bytes() + pattern.column.bytes();
}

Slabs::Scope Workspace::open(const Matrix &sent) {
  has_new_values_ = std::exchange(pattern_, sent.pattern).lock() == sent.pattern;
  // A CPU's buffers cost little, and checkers see their bounds.
  const std::size_t wanted = values_per_slab * sent.values.bytes();
  slab_bytes_ = sent.device().traits().gpu && wanted >= least_slab_bytes ? wanted : 0;
  const Memory until_the_scope_has_it = std::exchange(slab_, {});
  return sent.device().cut_from_slabs(slab_bytes_);
}

void Workspace::close(Slabs::Scope &slabs, const Matrix &sent, Preconditioner &preconditioner,
                      std::size_t bytes_to_come) {
  const Device &device = sent.device();
  const auto has_room_beside_the_rest = [&](std::size_t bytes, std::size_t limit) {
    const std::size_t held = device.bytes_held() - sent.values.bytes() + bytes_to_come + bytes;
    return held <= std::min(limit, device.bytes_to_spare());
  };
  // A PC that has had no new values yet may never get any.
  const std::size_t limit = has_new_values_ ? most_matrices * bytes_of(sent) : 0;
  if (!has_room_beside_the_rest(0, std::max(limit, little))) preconditioner.drop_spare_transfers();
  slabs.compact();

  // To allocate and free these two takes a twentieth of a shallow refresh and its solve.
  if (slab_bytes_ == 0 || !dynamic_cast<Multilevel *>(&preconditioner)) return;
  if (has_room_beside_the_rest(sent.values.bytes(), limit)) values_ = sent.values;
  if (has_room_beside_the_rest(sent.values.bytes() + slab_bytes_, limit)) {
    has_room_for([&] { slab_ = device.allocate<char>(slab_bytes_); });
  }
}

}  // namespace gpupc
