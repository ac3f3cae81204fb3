#pragma once
#include "precond/preconditioner.hpp"

namespace gpupc {

// The device memory in which a PC's set-ups work, and what it keeps of that so that the next one is sooner.
class Workspace {
 public:
  // For the matrix's values. It may be empty, or of another size.
  Scalars take_room_for_values() { return std::exchange(values_, {}); }
  // For a set-up with the matrix that was `sent`.
  Slabs::Scope open(const Matrix &sent);
  // After that set-up. It may make the preconditioner drop its spare transfers. `bytes_to_come` are what the PC's
  // solves will allocate for good.
  void close(Slabs::Scope &slabs, const Matrix &sent, Preconditioner &preconditioner, std::size_t bytes_to_come);

 private:
  std::weak_ptr<const Pattern> pattern_;  // of the last set-up
  bool has_new_values_ = false;           // on that pattern
  std::size_t slab_bytes_ = 0;
  Scalars values_;
  Memory slab_;  // a piece that fills one
};

std::size_t bytes_of(const Matrix &matrix);

}  // namespace gpupc
