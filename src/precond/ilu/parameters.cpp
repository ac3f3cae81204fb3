#include "precond/ilu/parameters.hpp"

#include <array>

#include "precond/preconditioner.hpp"

namespace gpupc {
namespace {

std::string factorization_name(const FactorizerParameters &factorizer) {
  if (factorizer.threshold_fill)
    return concat("threshold ILU with a fill of ", *factorizer.threshold_fill,
                  factorizer.fill_level > 0 ? " (the level of fill is ignored)" : "");
  if (factorizer.updated == UpdatedEntries::diagonal) return factorizer.cholesky ? "DIC" : "DILU";
  return concat(factorizer.cholesky ? "ICC(" : "ILU(", factorizer.fill_level, ")");
}

std::string sweeps_name(const std::optional<ChowPatel> &chow_patel) {
  if (!chow_patel) return "exact";
  return concat(chow_patel->sweeps, " Chow-Patel sweeps", chow_patel->warm_start ? " with warm start" : "");
}

std::string solve_name(const SolveParameters &solve, const OpenChoices &open) {
  if (const auto *isai = std::get_if<IsaiSolve>(&solve)) {
    return concat("approximate inverses, power ", open.power ? "automatic" : concat(isai->power),
                  open.steps ? "" : concat(", ", isai->steps, " relaxations"));
  }
  if (const auto *jacobi = std::get_if<JacobiSolve>(&solve)) {
    return concat(jacobi->steps, " Jacobi steps", jacobi->tile ? concat(" with tiles of ", jacobi->tile) : "");
  }
  return "exact triangular solves";
}

void describe_all(const IluParameters &parameters, const OpenChoices &open, Report &report) {
  constexpr std::array shift_names{"NONE", "NONZERO", "POSITIVE_DEFINITE", "INBLOCKS"};
  const FactorizerParameters &factorizer = parameters.factorizer;
  const auto if_safe = [](bool is_open) { return is_open ? " if that is safe" : ""; };
  report.add_line("factors: ", factorization_name(factorizer), ", ", factorizer.ordering.name(), " order, ",
                  sweeps_name(factorizer.chow_patel), open.ordering ? "; the order is kept if it is safe" : "");
  report.add_line("shift type: ", shift_names.at(static_cast<std::size_t>(factorizer.shift)),
                  if_safe((open.shift || factorizer.shift_as_needed) && factorizer.shift == Shift::none),
                  factorizer.zero_pivot ? concat(", zero pivot ", *factorizer.zero_pivot) : "");
  report.add_line("applied by: ", solve_name(parameters.solve, open), ", in ", name_of(parameters.storage),
                  " precision", if_safe(open.precision));
}

// All that can change what a set-up computes.
auto key_of(const AutomaticIluParameters &parameters) {
  const FactorizerParameters &own = parameters.factorizer;
  const OpenChoices &open = parameters.open;
  const auto &solve = std::get<IsaiSolve>(parameters.solve);
  return std::make_tuple(own.cholesky, own.ordering.name(), own.fill_level, own.threshold_fill,
                         own.allow_missing_diagonal, own.updated, own.chow_patel ? own.chow_patel->sweeps : 0,
                         own.zero_pivot, own.shift, own.shift_amount, own.relative_shift, solve.power, solve.steps,
                         parameters.storage, open.ordering, open.shift, open.precision, open.power, open.steps,
                         parameters.judged_by_caller, own.floating_pivot, parameters.usage.expected_solves);
}

}  // namespace

void IluParameters::describe(Report &report) const { describe_all(*this, OpenChoices(), report); }
void AutomaticIluParameters::describe(Report &report) const { describe_all(*this, open, report); }
bool AutomaticIluParameters::operator==(const AutomaticIluParameters &other) const {
  return key_of(*this) == key_of(other);
}

}  // namespace gpupc
