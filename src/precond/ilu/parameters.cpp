#include "precond/ilu/parameters.hpp"

#include <array>

#include "precond/preconditioner.hpp"

namespace gpupc {
namespace {

std::string factorization_name(const FactorizerParameters &factorizer) {
  if (factorizer.updated == UpdatedEntries::diagonal) return factorizer.cholesky ? "DIC" : "DILU";
  return concat(factorizer.cholesky ? "ICC(" : "ILU(", factorizer.fill_level, ")");
}

std::string sweeps_name(const std::optional<ChowPatel> &chow_patel) {
  if (!chow_patel) return "exact";
  return concat(chow_patel->sweeps, " Chow-Patel sweeps", chow_patel->warm_start ? " with warm start" : "");
}

std::string solve_name(const SolveParameters &solve) {
  if (const auto *isai = std::get_if<IsaiSolve>(&solve)) {
    return concat("approximate inverses, power ", isai->power ? concat(*isai->power) : "automatic",
                  isai->steps ? concat(", ", *isai->steps, " relaxations") : "");
  }
  if (const auto *jacobi = std::get_if<JacobiSolve>(&solve)) {
    return concat(jacobi->steps, " Jacobi steps", jacobi->tile ? concat(" with tiles of ", jacobi->tile) : "");
  }
  return "exact triangular solves";
}

}  // namespace

void IluParameters::describe(Report &report) const {
  constexpr std::array shift_names{"NONE", "NONZERO", "POSITIVE_DEFINITE", "INBLOCKS"};
  report.add_line("factors: ", factorization_name(factorizer), ", ", factorizer.ordering.name(), " order, ",
                  sweeps_name(factorizer.chow_patel));
  report.add_line("shift type: ", shift_names.at(static_cast<std::size_t>(factorizer.shift)),
                  factorizer.zero_pivot ? concat(", zero pivot ", *factorizer.zero_pivot) : "");
  report.add_line("applied by: ", solve_name(solve), ", in ", name_of(storage), " precision");
}

}  // namespace gpupc
