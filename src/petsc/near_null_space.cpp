#include "petsc/near_null_space.hpp"

#include <algorithm>

#include "linalg/matrix.hpp"

namespace gpupc {
namespace {

// The values of a mode, in an array of its own or in PETSc's.
using Mode = std::shared_ptr<const PetscScalar>;

Mode own_mode(BulkArray<PetscScalar> values) {
  const auto owner = std::make_shared<BulkArray<PetscScalar>>(std::move(values));
  return {owner, owner->data()};
}

Mode mode_in(Vec vector) {
  const auto reading = std::make_shared<ReadVec>(vector);
  return {reading, reading->data()};
}

struct Basis {
  PetscBool has_constant = PETSC_FALSE;
  PetscInt count = 0;
  const Vec *vectors = nullptr;

  explicit Basis(MatNullSpace space) {
    if (space) check(MatNullSpaceGetVecs(space, &has_constant, &count, &vectors));
  }
  PetscInt size() const { return count + (has_constant ? 1 : 0); }
};

// May be null.
MatNullSpace space_of(Mat matrix, int block_size) {
  MatNullSpace near = nullptr, exact = nullptr;
  check(MatGetNearNullSpace(matrix, &near));
  check(MatGetNullSpace(matrix, &exact));
  const PetscInt exact_size = Basis(exact).size();
  return near || exact_size < block_size || exact_size > largest_block_size ? near : exact;
}

std::vector<Mode> modes_of(MatNullSpace space, PetscInt rows) {
  const Basis basis(space);
  if (basis.size() > largest_block_size) {
    throw Error(Cause::unsupported,
                concat("The near null space has ", basis.size(), " vectors, but the limit is ", largest_block_size));
  }
  std::vector<Mode> modes;
  if (basis.has_constant) modes.push_back(own_mode(BulkArray<PetscScalar>(rows, 1)));
  for (PetscInt k = 0; k < basis.count; ++k) {
    PetscInt size = 0;
    check(VecGetLocalSize(basis.vectors[k], &size));
    if (size != rows) {
      throw Error(Cause::argument, concat("The near null space has ", size, " local rows, but the matrix ", rows));
    }
    modes.push_back(mode_in(basis.vectors[k]));
  }
  return modes;
}

bool is_constant(const Mode &mode, PetscInt rows) {
  return std::adjacent_find(mode.get(), mode.get() + rows, std::not_equal_to()) == mode.get() + rows;
}

}  // namespace

void NearNullSpace::set_coordinates(PetscInt dimension, PetscInt points, const PetscReal *coordinates) {
  if (coordinates && (dimension < 1 || dimension > 3 || points < 0)) {
    throw Error(Cause::argument,
                concat("Coordinates have 1 to 3 dimensions and a count from 0 up, not ", dimension, " and ", points));
  }
  dimension_ = coordinates ? static_cast<int>(dimension) : 0;
  coordinates_.assign(coordinates, coordinates + static_cast<std::ptrdiff_t>(dimension_) * points);
  drop_device_copy();
}

void NearNullSpace::drop_device_copy() {
  made_for_.reset();
  modes_ = {};
}

// A node's unknowns are its displacements, perhaps followed by its rotations. Other blocks have no rigid-body modes.
NearNullSpace::Modes NearNullSpace::rigid_body_modes(PetscInt rows, int block_size) const {
  const int rotations = dimension_ * (dimension_ - 1) / 2, count = dimension_ + rotations;
  if (rotations == 0 || (block_size != dimension_ && block_size != count)) return {};
  const auto points = static_cast<PetscInt>(coordinates_.size() / dimension_);
  if (points * block_size != rows && points != rows) {
    throw Error(Cause::argument, concat("There are coordinates for ", points, " points, but the matrix has ",
                                        rows / block_size, " local blocks of ", block_size, " rows"));
  }
  std::vector modes(count, BulkArray<PetscScalar>(rows, 0));
  for (PetscInt row = 0; row < rows; row += block_size) {
    const PetscReal *place =
        &coordinates_[static_cast<std::size_t>(points == rows ? row : row / block_size) * dimension_];
    for (int k = 0; k < block_size; ++k) modes[k][row + k] = 1;
    for (int k = 0; k < rotations; ++k) {
      const int axis = dimension_ == 2 ? 2 : k, from = (axis + 1) % 3, to = (axis + 2) % 3;
      modes[dimension_ + k][row + from] = -place[to];
      modes[dimension_ + k][row + to] = place[from];
    }
  }
  Modes owned;
  for (BulkArray<PetscScalar> &mode : modes) owned.push_back(own_mode(std::move(mode)));
  return owned;
}

const Vector &NearNullSpace::modes(const SharedDevice &device, Mat matrix, int block_size) {
  Ranks &ranks = *device.group().all();
  MatNullSpace space = space_of(matrix, block_size);
  PetscObjectId id = 0;
  PetscInt rows = 0;
  if (space) check(PetscObjectGetId(as_object(space), &id));
  check(MatGetLocalSize(matrix, &rows, nullptr));
  const std::tuple source{id, rows, block_size};
  if (!ranks.any(made_for_ != source)) return modes_;

  Modes found = rigid_body_modes(rows, block_size);
  if (found.empty()) found = modes_of(space, rows);
  // A rank without rows may have been given no coordinates.
  const auto count = static_cast<std::size_t>(ranks.max(rows > 0 ? static_cast<double>(found.size()) : 0));
  if (rows == 0) found.resize(count);
  if (found.size() != count) {
    throw Error(Cause::argument, concat("The near null space or the coordinates give ", found.size(),
                                        " modes on this rank, but ", count, " on another"));
  }
  const bool constants = count == 0 || (block_size == 1 && count == 1 && !ranks.any(!is_constant(found[0], rows)));
  std::vector<const PetscScalar *> arrays(count);
  std::transform(found.begin(), found.end(), arrays.begin(), [](const Mode &mode) { return mode.get(); });
  modes_ = constants ? Vector() : device.send_finite(arrays, rows, "The near null space or the coordinates");
  made_for_ = source;
  return modes_;
}

}  // namespace gpupc
