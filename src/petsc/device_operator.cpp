#include "petsc/device_operator.hpp"

#include <petsc/private/matimpl.h>

#include "opencl/phase.hpp"
#include "precond/settings.hpp"

namespace gpupc {
namespace {

bool on_any_rank(MPI_Comm comm, bool own) {
  int any = own;
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_INT, MPI_LOR, comm));
  return any != 0;
}

}  // namespace

std::string DeviceOperator::obstacle(Mat matrix) {
  const std::string type = type_of(matrix);
  if (type != MATSEQAIJ && type != MATMPIAIJ && type != MATSEQBAIJ && type != MATMPIBAIJ && type != MATSEQSBAIJ) {
    return "the operator's type is " + type;
  }
  if (!matrix->assembled || matrix->factortype != MAT_FACTOR_NONE) return "the operator is not assembled";
  if (matrix->rmap->n != matrix->cmap->n) return "the operator is not square";
  if (storage_of(matrix) != Storage::aij && matrix->rmap->bs > largest_block_size) {
    return "the operator's blocks are too large";
  }
  if (!is_petsc_code(reinterpret_cast<const void *>(matrix->ops->mult))) return "the operator has its own MatMult";
  for (MatNullSpace space : {matrix->nullsp, matrix->transnullsp}) {
    if (space && space->remove) return "the null space has its own function";
  }
  return {};
}

void DeviceOperator::load(Part &part, const HostMatrix &host, const MatrixCopy *uploaded) const {
  if (uploaded) {
    part.copy = *uploaded;
  } else {
    part.copy.update(host);
  }
  const CsrMatrix source = part.copy.matrix();
  part.copy.drop_values();
  const auto key = std::make_tuple(part.copy.survey(), host.variant.block_size, host.form);
  if (!part.sliced || !(key == part.sliced_for)) {
    if (host.form & form::mirrored) {
      const SharedPattern whole(device_, mirrored(host.pattern));
      part.sliced.emplace(device_, host.variant, whole.outline(), whole.device);
    } else {
      part.sliced.emplace(device_, host.variant, host.pattern, source.pattern, Numbering(), &part == &coupling_);
    }
    part.sliced_for = key;
  }
  const PhaseScope phase(Phase::pack);
  part.sliced->load(source);
}

void DeviceOperator::update(Mat matrix, const MatrixCopy *uploaded) {
  MPI_Comm comm = comm_of(matrix);
  MatrixStamp now;
  on_all_ranks(comm, [&] { now = MatrixStamp::of(matrix); });
  if (!on_any_rank(comm, uploaded || !(now == stamp_))) return;

  stamp_ = {};
  const LocalParts parts = local_parts(matrix);
  std::vector<PetscInt> ghosts;
  on_all_ranks(comm, [&] {
    load(diagonal_, LocalMatrix(matrix, parts.diagonal).host(), uploaded);
    if (!parts.coupling) return coupling_.sliced.reset();
    LocalMatrix coupling(matrix, parts.coupling);
    load(coupling_, coupling.host(), nullptr);
    const int size = coupling.host().variant.block_size;
    for (PetscInt k = 0; k < parts.coupling->cmap->n; ++k) ghosts.push_back(parts.ghosts[k / size] * size + k % size);
  });
  const std::vector<PetscInt> ranges(matrix->cmap->range, matrix->cmap->range + matrix->cmap->size + 1);
  if (parts.coupling && on_any_rank(comm, !halo_ || ghosts != ghosts_ || ranges != ranges_)) {
    halo_.reset();
    halo_ = std::make_unique<Halo>(device_, matrix->cmap, ghosts);
    ghosts_ = std::move(ghosts);
    ranges_ = ranges;
  }
  stamp_ = now;
}

void DeviceOperator::multiply(const Buffer &x, const Buffer &y) {
  const auto local_product = [&] { diagonal_.sliced->multiply(x, y); };
  if (!coupling_.sliced) return local_product();
  coupling_.sliced->multiply(halo_->exchange(x, local_product), y, {y});
}

double DeviceOperator::flops() const {
  return diagonal_.sliced->flops() + (coupling_.sliced ? coupling_.sliced->flops() : 0);
}

std::size_t DeviceOperator::bytes() const {
  return (diagonal_.sliced ? diagonal_.sliced->bytes() : 0) + (coupling_.sliced ? coupling_.sliced->bytes() : 0);
}

}  // namespace gpupc
