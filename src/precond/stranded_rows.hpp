#pragma once
#include "precond/probe.hpp"

namespace gpupc {

// A row of scalars is stranded if nearly all of it lies in other ranks' columns, as a Lagrange multiplier's may. The
// inverse of its rank's block would magnify its residual, and a preconditioned norm would then see no other row.
//
// Returns this rank's diagonal block of the probe's matrix, or a copy in which each stranded row's diagonal entry is as
// large as its whole row.
Matrix with_stranded_rows_raised(const Matrix &diagonal, const Probe &whole);

}  // namespace gpupc
