#include "precond/methods.hpp"

#include "precond/ilu/policy.hpp"
#include "precond/matched.hpp"

namespace gpupc {
namespace {

constexpr double default_fill = 3;
// A matching takes longer than ILU(0), so it is sought only for a diagonal that is this small. Threshold factors take
// longer still, and suffer more from small pivots.
constexpr double tiny_diagonal_ratio = 1e8;

FactorizerParameters factorizer_parameters(Method method, const Choices &choices, MatrixKind matrix) {
  const bool taken_for_definite =
      method == Method::icc || (method == Method::isai && (matrix.stores_upper_triangle || matrix.positive_definite));
  const double fill = choices.fill.value_or(method == Method::ilut ? default_fill : 0);
  const Ordering default_ordering{method == Method::isai ? Ordering::Kind::multicolour : Ordering::Kind::natural};

  FactorizerParameters factorizer;
  factorizer.cholesky = taken_for_definite || matrix.stores_upper_triangle;
  factorizer.ordering = choices.ordering.value_or(default_ordering);
  factorizer.fill_level = choices.fill_level;
  if (fill > 0) factorizer.threshold_fill = fill;
  factorizer.allow_missing_diagonal = choices.diagonal_fill || choices.shift.value_or(Shift::none) != Shift::none;
  factorizer.updated = choices.dilu ? UpdatedEntries::diagonal : UpdatedEntries::all;
  if (choices.sweeps > 0) factorizer.chow_patel = ChowPatel{choices.sweeps, choices.warm_start};
  factorizer.zero_pivot = choices.zero_pivot;
  factorizer.shift = choices.shift.value_or(taken_for_definite ? Shift::positive_definite : Shift::none);
  factorizer.shift_amount = choices.shift_amount;
  factorizer.shift_as_needed = fill > 0 && !choices.shift && !taken_for_definite;
  return factorizer;
}

AutomaticIluParameters isai_parameters(const Choices &choices, MatrixKind matrix) {
  AutomaticIluParameters isai;
  isai.factorizer = factorizer_parameters(Method::isai, choices, matrix);
  isai.solve = IsaiSolve{choices.power.value_or(1), choices.relaxations.value_or(0)};
  isai.storage = choices.precision.value_or(Precision::fp32);
  isai.open.ordering = !choices.ordering;
  isai.open.shift = !choices.shift;
  isai.open.precision = !choices.precision;
  isai.open.power = !choices.power;
  isai.open.steps = !choices.relaxations;
  return isai;
}

// The user's choices for the factors are for the whole system, and not for its pressure.
CprParameters cpr_parameters(const Choices &choices, MatrixKind matrix) {
  Choices for_pressure;
  for_pressure.precision = choices.precision;
  AmgParameters pressure{choices.multigrid, isai_parameters(for_pressure, {})};
  pressure.rough = true;
  return {choices.cpr, isai_parameters(choices, matrix), pressure, choices.weights};
}

// Null for Jacobi.
const IluParameters *finest_factors(const Parameters &parameters) {
  if (const auto *amg = std::get_if<AmgParameters>(&parameters)) return &amg->isai;
  if (const auto *cpr = std::get_if<CprParameters>(&parameters)) return &cpr->isai;
  if (const auto *isai = std::get_if<AutomaticIluParameters>(&parameters)) return isai;
  return std::get_if<IluParameters>(&parameters);
}

void configure_without_matching(std::unique_ptr<Preconditioner> &preconditioner, const Device &device,
                                const Parameters &parameters) {
  if (const auto *ilu = std::get_if<IluParameters>(&parameters)) {
    configure_as<Ilu>(preconditioner, device, *ilu);
  } else if (const auto *isai = std::get_if<AutomaticIluParameters>(&parameters)) {
    configure_as<AutomaticIlu>(preconditioner, device, *isai);
  } else if (const auto *amg = std::get_if<AmgParameters>(&parameters)) {
    configure_as<Amg>(preconditioner, device, *amg);
  } else if (const auto *cpr = std::get_if<CprParameters>(&parameters)) {
    configure_as<Cpr>(preconditioner, device, *cpr);
  } else {
    configure_as<Jacobi>(preconditioner, device, std::get<JacobiParameters>(parameters));
  }
}

}  // namespace

const char *name_of(Method method) { return method_names.at(static_cast<std::size_t>(method)); }

Method method_named(const std::string &name) {
  std::string list;
  for (std::size_t k = 0; k < method_names.size(); ++k) {
    if (name == method_names[k]) return static_cast<Method>(k);
    list += concat(k == 0 ? "" : k + 1 < method_names.size() ? ", " : " or ", method_names[k]);
  }
  throw Error(Cause::argument, "The type is " + list);
}

// Those two follow PCILU and PCICC, which work entry by entry.
bool uses_declared_blocks(Method method) { return method != Method::ilu && method != Method::icc; }

Parameters parameters_for(Method method, const Choices &choices, MatrixKind matrix) {
  if (method == Method::isai) return isai_parameters(choices, matrix);
  if (method == Method::amg) {
    return AmgParameters{choices.multigrid, isai_parameters(choices, matrix), choices.near_null_space};
  }
  if (method == Method::cpr) return cpr_parameters(choices, matrix);
  const Precision storage = choices.precision.value_or(Precision::fp64);
  if (method == Method::jacobi) return JacobiParameters{storage};
  IluParameters ilu{factorizer_parameters(method, choices, matrix), ExactSolve(), storage};
  if (choices.solve_sweeps > 0) ilu.solve = JacobiSolve{choices.solve_sweeps, choices.tile};
  return ilu;
}

std::optional<FactorizerParameters> factorizer_of(const Parameters &parameters) {
  const IluParameters *factors = finest_factors(parameters);
  return factors ? std::optional(factors->factorizer) : std::nullopt;
}

Precision precision_of(const Parameters &parameters) {
  const IluParameters *factors = finest_factors(parameters);
  return factors ? factors->storage : std::get<JacobiParameters>(parameters).storage;
}

void configure(std::unique_ptr<Preconditioner> &preconditioner, const Device &device, Method method,
               const Choices &choices, MatrixKind matrix) {
  const Parameters as_chosen = parameters_for(method, choices, matrix);
  const bool asked = choices.matching.value_or(false);
  const bool if_needed = !choices.matching && (method == Method::isai || method == Method::ilut);
  if (!asked && !if_needed && !choices.custom_columns) {
    return configure_without_matching(preconditioner, device, as_chosen);
  }

  const FactorizerParameters factorizer = factorizer_of(as_chosen).value_or(FactorizerParameters());
  MatchedParameters matched;
  using When = MatchedParameters::When;
  // That shift asks for a definite preconditioner, as CG and MINRES need it.
  const When unasked = factorizer.shift == Shift::positive_definite ? When::after_failure : When::if_better;
  matched.when = asked || choices.custom_columns ? When::always : unasked;
  matched.most_ratio = factorizer.threshold_fill ? 1 : tiny_diagonal_ratio;
  matched.reads_upper_triangle = factorizer.cholesky;
  matched.accepts_singular_pattern = factorizer.allow_missing_diagonal;
  if (!asked) matched.custom_columns = choices.custom_columns;

  // Fill gives a saddle point's multipliers their pivots, which often serve better than a matching's. So the matrix as
  // it is takes part in the comparison, also where its diagonal is not stored.
  Choices for_given = choices;
  for_given.diagonal_fill |= matched.when == When::if_better;
  const Parameters as_given = parameters_for(method, for_given, matrix);
  const Parameters rearranged = parameters_for(method == Method::icc ? Method::ilu : method, choices);
  matched.configure = [=](std::unique_ptr<Preconditioner> &inner, Arrangement arrangement) {
    configure_without_matching(inner, device, arrangement == Arrangement::as_given ? as_given : rearranged);
  };
  configure_as<Matched>(preconditioner, device, matched);
}

}  // namespace gpupc
