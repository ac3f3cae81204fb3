#pragma once

namespace gpupc {

// A KSP makes its work vectors before its PC is set up, and PETSc fills them with zeros. That can take a third of a
// first solve, although a resident solve never reads those arrays. Between these calls, the large zeroed arrays that
// PETSc allocates get their pages from the system only when they are first used, as calloc's do.
void start_lazy_zeros();
void stop_lazy_zeros();

}  // namespace gpupc
