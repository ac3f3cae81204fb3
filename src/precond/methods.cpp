#include "precond/methods.hpp"

#include "precond/ilu/policy.hpp"
#include "precond/jacobi.hpp"
#include "precond/matched.hpp"
#include "precond/multigrid_fallback.hpp"

namespace gpupc {
namespace {

constexpr double default_fill = 3;
// A matching takes longer than ILU(0), so it is sought only for a diagonal that is this small. Threshold factors take
// longer still, and suffer more from small pivots.
constexpr double tiny_diagonal_ratio = 1e8;

template <class Concrete, class Own>
Parameters parameters_of(const Own &own, Precision storage) {
  Parameters made;
  made.storage = storage;
  made.describe = [own](Report &report) { own.describe(report); };
  made.configure = [own](std::unique_ptr<Preconditioner> &held, const Device &device) {
    configure_as<Concrete>(held, device, own);
  };
  return made;
}

template <class Concrete, class Own>
Parameters parameters_of(const Own &own, const IluParameters &finest) {
  Parameters made = parameters_of<Concrete>(own, finest.storage);
  made.factorizer = finest.factorizer;
  return made;
}

// In which the methods' factors differ.
struct FactorDefaults {
  Ordering::Kind order = Ordering::Kind::natural;
  double fill = 0;
  bool taken_for_definite = false;
  bool grounds_floating_parts = false;
};

FactorizerParameters factorizer_parameters(const FactorChoices &choices, MatrixKind matrix,
                                           const FactorDefaults &defaults) {
  const double fill = choices.fill.value_or(defaults.fill);
  FactorizerParameters factorizer;
  factorizer.cholesky = defaults.taken_for_definite || matrix.stores_upper_triangle;
  factorizer.ordering = choices.ordering.value_or(Ordering{defaults.order});
  factorizer.fill_level = choices.fill_level;
  if (fill > 0) factorizer.threshold_fill = fill;
  factorizer.allow_missing_diagonal = choices.diagonal_fill || choices.shift.value_or(Shift::none) != Shift::none;
  factorizer.updated = choices.dilu ? UpdatedEntries::diagonal : UpdatedEntries::all;
  if (choices.sweeps > 0) factorizer.chow_patel = ChowPatel{choices.sweeps, choices.warm_start};
  factorizer.zero_pivot = choices.zero_pivot;
  factorizer.shift = choices.shift.value_or(defaults.taken_for_definite ? Shift::positive_definite : Shift::none);
  factorizer.shift_amount = choices.shift_amount;
  factorizer.shift_as_needed = fill > 0 && !choices.shift && !defaults.taken_for_definite;
  if (defaults.grounds_floating_parts && !choices.shift) factorizer.floating_pivot = factorizer.rule().relative;
  return factorizer;
}

Parameters applied_as_ilu(const Choices &choices, MatrixKind matrix, const FactorDefaults &defaults) {
  IluParameters ilu{factorizer_parameters(choices.factors, matrix, defaults), ExactSolve(),
                    choices.precision.value_or(Precision::fp64)};
  if (choices.solves.sweeps > 0) ilu.solve = JacobiSolve{choices.solves.sweeps, choices.solves.tile};
  return parameters_of<Ilu>(ilu, ilu);
}

AutomaticIluParameters isai_parameters(const Choices &choices, MatrixKind matrix) {
  FactorDefaults defaults{Ordering::Kind::multicolour};
  defaults.taken_for_definite = matrix.stores_upper_triangle || matrix.positive_definite;
  defaults.grounds_floating_parts = true;
  AutomaticIluParameters isai;
  isai.factorizer = factorizer_parameters(choices.factors, matrix, defaults);
  isai.solve = IsaiSolve{choices.solves.power.value_or(1), choices.solves.relaxations.value_or(0)};
  isai.storage = choices.precision.value_or(Precision::fp32);
  isai.open.ordering = !choices.factors.ordering;
  isai.open.shift = !choices.factors.shift;
  isai.open.precision = !choices.precision;
  isai.open.power = !choices.solves.power;
  isai.open.steps = !choices.solves.relaxations;
  isai.usage = choices.usage;
  return isai;
}

Configure as_gpuisai(Choices choices, MatrixKind matrix) {
  choices.multigrid_fallback = false;
  return [=](std::unique_ptr<Preconditioner> &held, const Device &device) {
    configure(held, device, method_named("gpuisai"), choices, matrix);
  };
}

AmgParameters amg_parameters(const Choices &choices, MatrixKind matrix) {
  AmgParameters amg;
  amg.settings = choices.multigrid;
  amg.isai = isai_parameters(choices, matrix);
  amg.gpuisai = as_gpuisai(choices, matrix);
  amg.near_null_space = choices.near_null_space;
  return amg;
}

Parameters for_jacobi(const Choices &choices, MatrixKind) {
  const JacobiParameters jacobi{choices.precision.value_or(Precision::fp64)};
  return parameters_of<Jacobi>(jacobi, jacobi.storage);
}

Parameters for_isai(const Choices &choices, MatrixKind matrix) {
  const AutomaticIluParameters isai = isai_parameters(choices, matrix);
  return parameters_of<AutomaticIlu>(isai, isai);
}

Parameters for_ilu(const Choices &choices, MatrixKind matrix) { return applied_as_ilu(choices, matrix, {}); }

Parameters for_icc(const Choices &choices, MatrixKind matrix) {
  FactorDefaults defaults;
  defaults.taken_for_definite = true;
  return applied_as_ilu(choices, matrix, defaults);
}

Parameters for_ilut(const Choices &choices, MatrixKind matrix) {
  FactorDefaults defaults;
  defaults.fill = default_fill;
  defaults.grounds_floating_parts = true;
  return applied_as_ilu(choices, matrix, defaults);
}

Parameters for_amg(const Choices &choices, MatrixKind matrix) {
  const AmgParameters amg = amg_parameters(choices, matrix);
  return parameters_of<Amg>(amg, amg.isai);
}

// The user's choices for the factors are for the whole system, and not for its pressure.
Parameters for_cpr(const Choices &choices, MatrixKind matrix) {
  Choices for_pressure;
  for_pressure.precision = choices.precision;
  for_pressure.multigrid = choices.multigrid;
  for_pressure.usage = choices.usage;
  CprParameters cpr;
  cpr.settings = choices.cpr;
  cpr.isai = isai_parameters(choices, matrix);
  cpr.gpuisai = as_gpuisai(choices, matrix);
  cpr.pressure = amg_parameters(for_pressure, {});
  cpr.pressure.rough = true;
  cpr.weights = choices.weights;
  return parameters_of<Cpr>(cpr, cpr.isai);
}

Parameters for_ams(const Choices &choices, MatrixKind matrix) {
  const auto auxiliary = [](const MultigridSettings &settings) {
    Choices own;
    own.precision = Precision::fp64;  // rounding would blur their null spaces
    own.multigrid = settings;
    AmgParameters amg = amg_parameters(own, {});
    amg.auxiliary = true;
    return amg;
  };
  AmsParameters ams;
  ams.isai = isai_parameters(choices, matrix);
  ams.gpuisai = as_gpuisai(choices, matrix);
  ams.gradient = auxiliary(choices.gradient_multigrid);
  ams.nodal = auxiliary(choices.multigrid);
  ams.mesh = choices.mesh;
  return parameters_of<Ams>(ams, ams.isai);
}

MatchedParameters matched_parameters(const Method &method, const Choices &choices, MatrixKind matrix) {
  const bool asked = choices.matching.wanted.value_or(false);
  const FactorizerParameters factorizer =
      method.parameters_for(choices, matrix).factorizer.value_or(FactorizerParameters());
  MatchedParameters matched;
  using When = MatchedParameters::When;
  // That shift asks for a definite preconditioner, as CG and MINRES need it.
  const When unasked = factorizer.shift == Shift::positive_definite ? When::after_failure : When::if_better;
  matched.when = asked || choices.matching.custom_columns ? When::always : unasked;
  matched.most_ratio = factorizer.threshold_fill ? 1 : tiny_diagonal_ratio;
  matched.reads_upper_triangle = factorizer.cholesky;
  matched.accepts_singular_pattern = factorizer.allow_missing_diagonal;
  matched.usage = choices.usage;
  if (!asked) matched.custom_columns = choices.matching.custom_columns;

  // Fill gives a saddle point's multipliers their pivots, which often serve better than a matching's. So the matrix as
  // it is takes part in the comparison, also where its diagonal is not stored.
  Choices for_given = choices;
  for_given.factors.diagonal_fill |= matched.when == When::if_better;
  matched.as_given = method.parameters_for(for_given, matrix).configure;
  matched.rearranged = (method.has(Feature::cholesky) ? for_ilu : method.parameters_for)(choices, {}).configure;
  return matched;
}

// Multigrid has neither threshold factors nor a matching, so a user who asks for those keeps one level.
bool may_fall_back(const Method &method, const Choices &choices) {
  return method.has(Feature::multigrid_fallback) && choices.multigrid_fallback &&
         choices.factors.fill.value_or(0) == 0 && !choices.matching.wanted.value_or(false) &&
         !choices.matching.custom_columns;
}

}  // namespace

// gpuilu and gpuicc follow PCILU and PCICC, which work entry by entry. Jacobi and CPR would be other methods without
// blocks.
const std::vector<Method> &all_methods() {
  using F = Feature;
  static const std::vector<Method> methods{
      {"gpujacobi", {}, Blocks::as_declared, for_jacobi},
      {"gpuisai",
       {F::factors, F::isai, F::threshold, F::singular, F::multigrid_fallback},
       Blocks::as_declared_unless_large,
       for_isai},
      {"gpuilu", {F::factors, F::exact_solves}, Blocks::as_stored, for_ilu},
      {"gpuicc", {F::factors, F::exact_solves, F::cholesky}, Blocks::as_stored, for_icc},
      {"gpuilut", {F::factors, F::exact_solves, F::threshold, F::singular}, Blocks::as_declared_unless_large, for_ilut},
      {"gpuamg",
       {F::factors, F::isai, F::singular, F::coarse_levels, F::near_null_space},
       Blocks::as_declared_unless_large,
       for_amg},
      {"gpucpr",
       {F::factors, F::isai, F::singular, F::coarse_levels, F::pressure},
       Blocks::as_declared,
       for_cpr,
       "pressure_"},
      {"gpuams", {F::factors, F::isai, F::singular, F::coarse_levels, F::edges}, Blocks::as_stored, for_ams, "nodal_"}};
  return methods;
}

const Method &method_named(const std::string &name) {
  std::string list;
  for (const Method &method : all_methods()) {
    if (name == method.name) return method;
    list += concat(list.empty() ? "" : &method == &all_methods().back() ? " or " : ", ", method.name);
  }
  throw Error(Cause::argument, "The type is " + list);
}

void configure(std::unique_ptr<Preconditioner> &preconditioner, const Device &device, const Method &method,
               const Choices &choices, MatrixKind matrix) {
  if (may_fall_back(method, choices)) {
    FallbackParameters both;
    both.one_level = as_gpuisai(choices, matrix);
    both.multigrid = for_amg(choices, matrix).configure;
    both.usage = choices.usage;
    configure_as<MultigridFallback>(preconditioner, device, both);
  } else if (choices.matching.wanted.value_or(method.has(Feature::threshold)) || choices.matching.custom_columns) {
    configure_as<Matched>(preconditioner, device, matched_parameters(method, choices, matrix));
  } else {
    method.parameters_for(choices, matrix).configure(preconditioner, device);
  }
}

}  // namespace gpupc
