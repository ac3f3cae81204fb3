// Private members of Mat that are read here: ops, to see that the products are PETSc's own, and a null space's
// function, which has no getter.
#include "petsc/resident/device_mat.hpp"

#include <petsc/private/matimpl.h>

#include <set>

#include "petsc/local_matrix.hpp"
#include "petsc/resident/nest_copy.hpp"
#include "petsc/resident/sparse_copy.hpp"
#include "petsc/resident/stock_code.hpp"
#include "petsc/resident/users_code.hpp"

namespace gpupc {
namespace {

bool is_nest(Mat matrix) { return type_of(matrix) == MATNEST; }

}  // namespace

bool has_stock_products(Mat matrix, Transpose transpose) {
  const _MatOps &table = *matrix->ops;
  return is_petsc_code(table.mult) && (transpose == Transpose::no || is_petsc_code(table.multtranspose));
}

UploadedMatrix::UploadedMatrix(Mat matrix, const MatrixImport &import)
    : stamp(MatrixStamp::of(matrix)),
      diagonal(import.matrix()),
      values_as_given(import.values_as_given()),
      read_at(users_code_runs()) {}

UploadedMatrix::UploadedMatrix(Mat matrix, Matrix gathered, GatheredRows by)
    : stamp(MatrixStamp::of(matrix)),
      diagonal(std::move(gathered)),
      of_own_rows(MatrixChecksums(matrix).finish()),
      rows(std::move(by)),
      read_at(users_code_runs()) {}

std::optional<std::string> why_not_resident(Mat matrix, const std::string &role, Transpose transpose) {
  static const std::set<std::string> types{MATSEQAIJ,   MATMPIAIJ,  MATSEQBAIJ, MATMPIBAIJ, MATSEQSBAIJ,
                                           MATMPISBAIJ, MATSEQMAIJ, MATMPIMAIJ, MATNEST};
  if (types.count(type_of(matrix)) == 0) return concat(role, "'s type is ", type_of(matrix));
  if (!is_assembled_and_unfactored(matrix)) return role + " is not assembled";
  const bool has_blocks = storage_of(matrix) == Storage::baij || storage_of(matrix) == Storage::sbaij;
  if (has_blocks && matrix->rmap->bs > largest_block_size) return role + "'s blocks are too large";
  if (!has_stock_products(matrix, transpose)) return role + " has its own MatMult";
  if (!is_nest(matrix)) return std::nullopt;
  for (Mat block : blocks_of(matrix)) {
    if (!block) continue;
    if (!is_petsc_code(block->ops->multadd)) return "a block of " + role + " has its own MatMult";
    if (auto reason = why_not_resident(block, role + "'s block", transpose)) return reason;
  }
  return std::nullopt;
}

bool has_null_space_function(Mat matrix) {
  return (matrix->nullsp && matrix->nullsp->remove) || (matrix->transnullsp && matrix->transnullsp->remove);
}

std::shared_ptr<DeviceMat> DeviceMats::add(Mat matrix, const SharedDevice &device, std::shared_ptr<DeviceMat> &kept) {
  if (const auto known = copies_.find(matrix); known != copies_.end()) {
    if (kept != known->second) kept.reset();
    return known->second;
  }
  const bool was_nest = dynamic_cast<NestCopy *>(kept.get()) != nullptr;
  if (!kept || was_nest != is_nest(matrix)) {
    kept = is_nest(matrix) ? std::shared_ptr<DeviceMat>(std::make_shared<NestCopy>(device))
                           : std::make_shared<SparseCopy>(device);
  }
  kept->update(matrix, *this);
  return copies_[matrix] = kept;
}

DeviceMat *DeviceMats::find_current(Mat matrix) const {
  const auto known = copies_.find(matrix);
  return known != copies_.end() && known->second->is_current(matrix) ? known->second.get() : nullptr;
}

std::vector<Mat> DeviceMats::matrices() const {
  std::vector<Mat> all;
  for (const auto &entry : copies_) all.push_back(entry.first);
  return all;
}

CopiesCheck::CopiesCheck(const DeviceMats &matrices) {
  for (const auto &[matrix, copy] : matrices.copies_) {
    if (Mat holder = copy->holder_in_doubt(matrix)) in_doubt_.try_emplace(copy.get(), holder).first->second.start();
  }
}

bool CopiesCheck::finish() {
  bool all_right = true;
  for (auto &[copy, checksums] : in_doubt_) all_right &= copy->confirm(checksums);
  return all_right;
}

}  // namespace gpupc
