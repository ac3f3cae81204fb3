#include "petsc/group/shared_device.hpp"

#include <algorithm>

#include "base/deferred_errors.hpp"
#include "base/phase.hpp"
#include "linalg/vector_operations.hpp"

namespace gpupc {

SharedDevice::SharedDevice(std::shared_ptr<Group> group, const std::function<Device()> &open)
    : group_(std::move(group)) {
  if (group_->is_owner()) device_ = open();
  serial_ = static_cast<int>(group_->members().max(device_ ? device_->serial() : 0));
}

SharedDevice SharedDevice::with_own_account() const {
  SharedDevice copy = *this;
  if (device_) copy.device_ = device_->with_own_account();
  return copy;
}

SharedDevice SharedDevice::on(MPI_Comm comm) const {
  SharedDevice copy = *this;
  copy.group_ = group_->on(comm);
  if (!copy.group_) throw Error(Cause::unsupported, "A part of the solver is on other ranks than its preconditioner");
  return copy;
}

void SharedDevice::write(const Memory &to, const std::vector<Run> &own, std::size_t offset) const {
  if (group_->size() == 1 && own.size() == 1) return here().write(to, own[0].first, own[0].bytes, offset);
  group_->members().together([&] {
    const std::exception_ptr failure = group_->window().gather(own, device_ ? &*device_ : nullptr, to, offset);
    if (failure) std::rethrow_exception(failure);
  });
}

Vector SharedDevice::send_finite(const std::vector<const PetscScalar *> &own, PetscInt count, const char *name) const {
  Vector sent;
  group_->in_each([&] {
    const auto size = static_cast<int>(group_->members().sum(static_cast<double>(count)));
    if (device_) sent = Vector(*device_, petsc_field, size, static_cast<int>(own.size()));
    for (std::size_t k = 0; k < own.size(); ++k) {
      write(sent.values(), {{own[k], count * sizeof(PetscScalar)}}, k * sent.bytes());
    }
    if (device_ && !std::isfinite(magnitudes(sent.flattened()).sum)) {
      throw Error(Cause::argument, concat(name, " have NaN or Inf"));
    }
  });
  return sent;
}

// Null where there is nothing to do, as after a deferred error.
const Device *SharedDevice::device_for(const Vector &vector) const {
  return device_ && vector && !DeferredErrors::one_is_pending() ? &*device_ : nullptr;
}

void SharedDevice::raise_or_defer(const std::exception_ptr &failure) const {
  const auto raise = [&] {
    if (failure) std::rethrow_exception(failure);
  };
  if (DeferredErrors::are_in_force()) {
    attempt(raise);
  } else {
    group_->members().together(raise);
  }
}

void SharedDevice::upload(const Vector &to, const PetscScalar *own, PetscInt count, int right_hand_side) const {
  if (group_->size() == 1) return to.upload(own, right_hand_side);
  const PhaseScope phase(Phase::vector_upload);
  const std::vector<Run> runs{{own, count * sizeof(PetscScalar)}};
  raise_or_defer(group_->window().gather(runs, device_for(to), to.values(), right_hand_side * to.bytes()));
}

void SharedDevice::download(const Vector &from, PetscScalar *own, PetscInt count, int right_hand_side) const {
  if (group_->size() == 1) return from.download(own, right_hand_side);
  const PhaseScope phase(Phase::vector_download);
  const Device *device = device_for(from);
  const std::exception_ptr failure =
      group_->window().scatter(device, from.values(), right_hand_side * from.bytes(), reinterpret_cast<char *>(own),
                               count * sizeof(PetscScalar));
  raise_or_defer(failure);
  if (group_->members().any(is_here() && (failure || !device))) std::fill_n(own, count, NAN);
}

}  // namespace gpupc
