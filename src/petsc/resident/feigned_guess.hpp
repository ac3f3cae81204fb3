#pragma once
#include <petsc/private/kspimpl.h>

#include <set>

#include "petsc/objects.hpp"

namespace gpupc {

// GMRES hides a work vector that it first uses to sum its basis. That vector would not be attached yet, so the sum
// would bring the whole basis to the host. With a first guess, GMRES multiplies into that vector at once, which
// attaches it. So in its first solve it is told of a guess, which is zero, for as long as this lives: until that
// product.
class FeignedGuess {
 public:
  explicit FeignedGuess(KSP ksp) {
    static const std::set<std::string> family{KSPGMRES, KSPFGMRES, KSPLGMRES, KSPPGMRES, KSPPIPEFGMRES};
    if (!ksp->guess_zero || ksp->totalits > 0 || family.count(type_of(ksp)) == 0) return;
    misled_ = ksp;
    ksp->guess_zero = PETSC_FALSE;
  }
  ~FeignedGuess() {
    if (misled_) misled_->guess_zero = PETSC_TRUE;
  }
  FeignedGuess(const FeignedGuess &) = delete;
  FeignedGuess &operator=(const FeignedGuess &) = delete;

 private:
  KSP misled_ = nullptr;
};

}  // namespace gpupc
