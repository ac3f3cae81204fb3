#include "device/slabs.hpp"

#include <algorithm>
#include <climits>
#include <utility>

namespace gpupc {
namespace {

// No account counts a slab's gaps, so between set-ups they may be only a small part of it.
constexpr double least_filling = 0.95;

}  // namespace

Slabs::Scope::Scope(Slabs &slabs, cl::CommandQueue queue, std::size_t slab_bytes, Allocate allocate)
    : slabs_(slabs),
      queue_(std::move(queue)),
      alignment_(queue_.getInfo<CL_QUEUE_DEVICE>().getInfo<CL_DEVICE_MEM_BASE_ADDR_ALIGN>() / CHAR_BIT),
      slab_bytes_(slab_bytes),
      allocate_(std::move(allocate)) {
  for (const std::weak_ptr<Slab> &known : slabs_.all_) {
    if (const std::shared_ptr<Slab> slab = known.lock()) kept_.push_back(slab);
  }
  slabs_.all_.assign(kept_.begin(), kept_.end());
  if (slab_bytes > 0) slabs_.scope_ = this;
}

// OpenCL has no empty buffers.
std::size_t Slabs::Scope::room_for(const Allocation &piece) const {
  return (std::max<std::size_t>(piece.bytes, 1) + alignment_ - 1) / alignment_ * alignment_;
}

std::optional<std::size_t> Slabs::Scope::find_gap(const Slab &slab, std::size_t bytes) const {
  std::size_t free_from = 0;
  for (const auto &[offset, piece] : slab.pieces) {
    if (offset - free_from >= bytes) return free_from;
    free_from = offset + room_for(*piece);
  }
  return slab.bytes - free_from >= bytes ? std::optional(free_from) : std::nullopt;
}

// Null if there is no room.
std::shared_ptr<Slab> Slabs::Scope::new_slab(std::size_t bytes) {
  std::optional<cl::Buffer> buffer = allocate_(bytes);
  if (!buffer) return nullptr;
  kept_.push_back(std::make_shared<Slab>(Slab{std::move(*buffer), bytes}));
  slabs_.all_.push_back(kept_.back());
  return kept_.back();
}

// A piece that has a place already takes its contents along.
void Slabs::Scope::place(Allocation &piece, const std::shared_ptr<Slab> &slab, std::size_t offset) const {
  const cl_buffer_region region{offset, room_for(piece)};
  cl::Buffer buffer = slab->buffer.createSubBuffer(0, CL_BUFFER_CREATE_TYPE_REGION, &region);
  if (piece.slab && piece.bytes > 0) queue_.enqueueCopyBuffer(piece.buffer, buffer, 0, 0, piece.bytes);
  slab->pieces[offset] = &piece;
  piece.buffer = std::move(buffer);
  piece.leave_slab();
  piece.slab = slab;
  piece.offset = offset;
}

void Slabs::Scope::compact() {
  std::vector<Allocation *> moving;
  std::size_t moving_bytes = 0;
  for (const std::shared_ptr<Slab> &slab : kept_) {
    std::size_t used = 0;
    for (const auto &[offset, piece] : slab->pieces) used += room_for(*piece);
    if (static_cast<double>(used) >= least_filling * static_cast<double>(slab->bytes)) continue;
    for (const auto &[offset, piece] : slab->pieces) moving.push_back(piece);
    moving_bytes += used;
  }
  const std::shared_ptr<Slab> fitting = moving.empty() ? nullptr : new_slab(moving_bytes);
  if (!fitting) return;
  std::size_t offset = 0;
  for (Allocation *piece : moving) {
    place(*piece, fitting, offset);
    offset += room_for(*piece);
  }
}

bool Slabs::cut(Allocation &piece) {
  if (!scope_) return false;
  const std::size_t bytes = scope_->room_for(piece);
  for (const std::shared_ptr<Slab> &slab : scope_->kept_) {
    if (const std::optional<std::size_t> offset = scope_->find_gap(*slab, bytes)) {
      scope_->place(piece, slab, *offset);
      return true;
    }
  }
  if (const std::shared_ptr<Slab> slab = scope_->new_slab(std::max(bytes, scope_->slab_bytes_))) {
    scope_->place(piece, slab, 0);
    return true;
  }
  std::vector<std::shared_ptr<Slab>> &kept = std::exchange(scope_, nullptr)->kept_;
  const auto is_empty = [](const std::shared_ptr<Slab> &slab) { return slab->pieces.empty(); };
  kept.erase(std::remove_if(kept.begin(), kept.end(), is_empty), kept.end());
  return false;
}

}  // namespace gpupc
