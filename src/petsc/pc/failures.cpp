#include "petsc/pc/failures.hpp"

#include "petsc/pc/held_errors.hpp"

namespace gpupc {
namespace {

std::string advice_for(Failure::Kind kind, const Method &method) {
  const bool is_automatic = method.has(Feature::singular);
  std::string matching =
      is_automatic ? "" : concat(". If the diagonal has zeros or tiny entries, set -pc_", method.name, "_matching");
  switch (kind) {
    case Failure::Kind::zero_pivot: {
      if (!method.has(Feature::factors)) return matching;
      const bool is_gpuilut = method.has(Feature::threshold) && method.has(Feature::exact_solves);
      return matching + ". If the matrix is singular, set -pc_factor_shift_type nonzero" +
             (is_gpuilut ? "" : ". If only its incomplete factors are, use gpuilut");
    }
    case Failure::Kind::overflow:
      if (!method.has(Feature::factors)) return ". Scale the matrix";
      return matching + ". To make the pivots larger, set -pc_factor_shift_type positive_definite";
    case Failure::Kind::missing_diagonal:
      return concat(". Store it, as a zero if need be, or ", is_automatic
                                                                 ? "leave the matching and the smoother to be chosen"
                                                                 : concat("set -pc_", method.name, "_matching"));
    case Failure::Kind::singular_nonzeros:
    case Failure::Kind::singular_pattern:
    case Failure::Kind::nonfinite_entry: break;
  }
  return {};
}

}  // namespace

std::string message_for(PC pc, const PlacedFailure &failure) {
  const Setup &setup = *context_of(pc).setup;
  const bool singular =
      failure.kind == Failure::Kind::singular_nonzeros || failure.kind == Failure::Kind::singular_pattern;
  const bool is_whole = setup.group().groups() == 1 && (setup.group().size() == 1 || !drops_couplings(pc));
  const char *scope = singular && !is_whole ? ". That is said of the diagonal block of its rank or group" : "";
  return failure.message(failure.first_row) + scope + advice_for(failure.kind, context_of(pc).method);
}

void report_failure(PC pc, const Message &failure) {
  Setup &setup = *context_of(pc).setup;
  const auto kind = static_cast<Failure::Kind>(failure.kind);
  const bool zero_pivot = kind == Failure::Kind::zero_pivot || kind == Failure::Kind::singular_nonzeros;
  setup.failure = failure.text;
  setup.uploaded.reset();
  pc->failedreason = zero_pivot ? PC_FACTOR_NUMERIC_ZEROPIVOT : PC_FACTOR_OTHER;
  check(PetscInfo(pc, "%s\n", failure.text.c_str()));
  if (!pc->erroriffailure) return;
  if (!zero_pivot) return raise_or_hold(pc, {PETSC_ERR_FP, failure.text});
  const std::optional<FactorizerParameters> factorizer = parameters_in_force(pc).factorizer;
  raise_or_hold(pc,
                {factorizer && factorizer->cholesky ? PETSC_ERR_MAT_CH_ZRPVT : PETSC_ERR_MAT_LU_ZRPVT, failure.text});
}

}  // namespace gpupc
