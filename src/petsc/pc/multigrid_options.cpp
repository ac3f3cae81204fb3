#include "petsc/pc/multigrid_options.hpp"

#include "gpupc.h"
#include "petsc/pc/setting.hpp"

namespace gpupc {
namespace {

// A Setting of any one multigrid.
template <class Value>
struct MultigridSetting {
  const char *option, *function, *help;
  Accepted<Value> accepted;
  Value (*in_force)(const MultigridSettings &);
  bool (*store)(MultigridSettings &, Value);
};

// One of a method's multigrids.
struct Multigrid {
  MultigridSettings Choices::*settings;
  Methods methods;
  const char *(*prefix_for)(const Method &);
};
constexpr Multigrid first{&Choices::multigrid, with<Feature::coarse_levels>,
                          [](const Method &method) { return method.multigrid_prefix; }};
constexpr Multigrid gradient{&Choices::gradient_multigrid, with<Feature::edges>,
                             [](const Method &) { return "gradient_"; }};

template <const Multigrid &multigrid, const auto &own, class Value = decltype(own.in_force({}))>
constexpr Setting<Value> setting_for() {
  return {own.option,
          own.function,
          own.help,
          multigrid.methods,
          own.accepted,
          [](PC pc) { return own.in_force(choices_of(pc).*multigrid.settings); },
          [](Options &options, Value value) { return own.store(options.choices.*multigrid.settings, value); },
          multigrid.prefix_for};
}
template <const Multigrid &multigrid, const auto &own>
constexpr auto in = setting_for<multigrid, own>();

template <const auto &own, class Value>
PetscErrorCode set_in_all(PC pc, Value value) {
  const PetscErrorCode code = set<in<first, own>>(pc, value);
  return code != PETSC_SUCCESS ? code : set<in<gradient, own>>(pc, value);
}

constexpr MultigridSetting<PetscReal> threshold{
    "-pc_gpuamg_threshold",
    "PCGPUAMGSetThreshold",
    "Couplings are strong from this fraction of their rows' largest",
    {"a number from -1 to 1", [](PetscReal value) { return value >= -1 && value <= 1; }},
    [](const MultigridSettings &own) { return own.coarsening.threshold_in_force(); },
    [](MultigridSettings &own, PetscReal value) { return change(own.coarsening.threshold, value); }};

constexpr MultigridSetting<PetscInt> prolongator_steps{
    "-pc_gpuamg_agg_nsmooths",
    "PCGPUAMGSetNSmooths",
    "Jacobi steps that smooth the prolongator",
    {"0 to 4", [](PetscInt count) { return count >= 0 && count <= 4; }},
    [](const MultigridSettings &own) -> PetscInt { return own.coarsening.prolongator_steps; },
    [](MultigridSettings &own, PetscInt value) {
      return change(own.coarsening.prolongator_steps, static_cast<int>(value));
    }};

constexpr MultigridSetting<PetscInt> coarse_rows{
    "-pc_gpuamg_coarse_eq_limit",
    "PCGPUAMGSetCoarseEqLim",
    "A level with at most so many rows is the last, and is inverted",
    {"1 to 4000", [](PetscInt rows) { return rows >= 1 && rows <= most_dense_rows; }},
    [](const MultigridSettings &own) -> PetscInt { return own.most_coarse_rows; },
    [](MultigridSettings &own, PetscInt value) { return change(own.most_coarse_rows, static_cast<int>(value)); }};

constexpr MultigridSetting<PetscInt> gathered_rows{
    "-pc_gpuamg_process_eq_limit",
    "PCGPUAMGSetProcEqLim",
    "A rank takes over the coarse rows of others, up to so many",
    {"0 to 10000000", [](PetscInt rows) { return rows >= 0 && rows <= 10'000'000; }},
    [](const MultigridSettings &own) -> PetscInt { return own.coarsening.most_gathered_rows; },
    [](MultigridSettings &own, PetscInt value) {
      return change(own.coarsening.most_gathered_rows, static_cast<int>(value));
    }};

constexpr MultigridSetting<PetscBool> reuse{
    "-pc_gpuamg_reuse_interpolation",
    "PCGPUAMGSetReuseInterpolation",
    "New values keep the aggregates and the patterns while they serve",
    {},
    [](const MultigridSettings &own) { return to_petsc(own.reuse_aggregates); },
    [](MultigridSettings &own, PetscBool value) { return change(own.reuse_aggregates, value == PETSC_TRUE); }};

constexpr MultigridSetting<PetscInt> levels{
    "-pc_gpuamg_levels",
    "PCGPUAMGSetLevels",
    "At most so many levels",
    {"1 to 100", [](PetscInt count) { return count >= 1 && count <= 100; }},
    [](const MultigridSettings &own) -> PetscInt { return own.most_levels; },
    [](MultigridSettings &own, PetscInt value) { return change(own.most_levels, static_cast<int>(value)); }};

// In the order of both enumerations.
constexpr std::array<const char *, 5> smoother_names{"auto", "isai", "ilu", "jacobi", nullptr};
constexpr Accepted<PCGPUAMGSmoother> smoothers{
    "auto, isai, ilu or jacobi",
    [](PCGPUAMGSmoother kind) { return static_cast<unsigned>(kind) <= PC_GPUAMG_SMOOTHER_JACOBI; },
    smoother_names.data()};

constexpr MultigridSetting<PCGPUAMGSmoother> smoother{
    "-pc_gpuamg_smoother",
    "PCGPUAMGSetSmoother",
    "The smoother of the finest level",
    smoothers,
    [](const MultigridSettings &own) { return static_cast<PCGPUAMGSmoother>(own.smoother); },
    [](MultigridSettings &own, PCGPUAMGSmoother kind) {
      return change(own.smoother, static_cast<SmootherKind>(kind));
    }};

constexpr MultigridSetting<PCGPUAMGSmoother> coarse_smoother{
    "-pc_gpuamg_coarse_smoother",
    "PCGPUAMGSetCoarseSmoother",
    "The smoother of the other levels",
    smoothers,
    [](const MultigridSettings &own) { return static_cast<PCGPUAMGSmoother>(own.coarse_smoother); },
    [](MultigridSettings &own, PCGPUAMGSmoother kind) {
      return change(own.coarse_smoother, static_cast<SmootherKind>(kind));
    }};

constexpr MultigridSetting<PetscInt> smoothing_steps{
    "-pc_gpuamg_smoothing_steps",
    "PCGPUAMGSetSmoothingSteps",
    "Smoothing steps before and after each coarse correction",
    {"1 to 100", [](PetscInt count) { return count >= 1 && count <= 100; }},
    [](const MultigridSettings &own) -> PetscInt { return own.smoothing_steps; },
    [](MultigridSettings &own, PetscInt value) { return change(own.smoothing_steps, static_cast<int>(value)); }};

// In the order of PCGPURefresh, whose values are those of Depth.
constexpr std::array<const char *, 6> refresh_names{"auto", "smoother", "galerkin", "transfers", "all", nullptr};

constexpr Setting<PCGPURefresh> refresh{
    "-pc_T_refresh",
    "PCGPUSetRefresh",
    "How much new values renew",
    with<Feature::coarse_levels>,
    {"auto, smoother, galerkin, transfers or all",
     [](PCGPURefresh depth) { return static_cast<unsigned>(depth) <= PC_GPU_REFRESH_ALL; }, refresh_names.data()},
    [](PC pc) {
      const std::optional<Depth> &asked = context_of(pc).options.refresh;
      return asked ? static_cast<PCGPURefresh>(*asked) : PC_GPU_REFRESH_AUTO;
    },
    [](Options &options, PCGPURefresh depth) {
      options.refresh = depth == PC_GPU_REFRESH_AUTO ? std::nullopt : std::optional(static_cast<Depth>(depth));
      return false;
    }};

constexpr Setting<PetscInt> pressure_index{
    "-pc_gpucpr_pressure_index",
    "PCGPUCPRSetPressureIndex",
    "Which unknown of a cell is the pressure",
    with<Feature::pressure>,
    {"0 to 15, or decide",
     [](PetscInt index) { return index == PETSC_DECIDE || (index >= 0 && index < largest_block_size); }},
    [](PC pc) -> PetscInt { return choices_of(pc).cpr.pressure_index.value_or(PETSC_DECIDE); },
    [](Options &options, PetscInt value) { return change(options.choices.cpr.pressure_index, unless_decide(value)); }};

constexpr std::array<const char *, 3> weighting_names{"quasi_impes", "sum", nullptr};

constexpr Setting<PCGPUCPRWeighting> weighting{
    "-pc_gpucpr_weights",
    "PCGPUCPRSetWeighting",
    "How a cell's equations are combined",
    with<Feature::pressure>,
    {"quasi_impes or sum",
     [](PCGPUCPRWeighting kind) { return static_cast<unsigned>(kind) <= PC_GPUCPR_WEIGHTING_SUM; },
     weighting_names.data()},
    [](PC pc) { return static_cast<PCGPUCPRWeighting>(choices_of(pc).cpr.weighting.value_or(Weighting::quasi_impes)); },
    [](Options &options, PCGPUCPRWeighting kind) {
      return change(options.choices.cpr.weighting, static_cast<Weighting>(kind));
    }};

constexpr const char *set_coordinates_name = "PCSetCoordinates_C";

PetscErrorCode set_coordinates(PC pc, PetscInt dimension, PetscInt points, PetscReal *coordinates) {
  return guarded([&] {
    context_of(pc).near_null_space.set_coordinates(dimension, points, coordinates);
    require_setup(pc);
  });
}

constexpr const char *get_interpolations_name = "PCGetInterpolations_C";

PetscErrorCode refuse_interpolations(PC pc, PetscInt *, Mat **) {
  return guarded([&] {
    throw Error(
        Cause::unsupported,
        concat(type_of(pc),
               " has no interpolations as PETSc matrices, so it cannot be the inner PC of hmg. Use -pc_type gpuamg, "
               "which needs no hmg around it, or make it hmg's smoother with -mg_levels_pc_type ",
               type_of(pc)));
  });
}

template <const Multigrid &multigrid>
void read_options_of(PC pc, OptionItems items) {
  for (const auto read :
       {read_option<in<multigrid, threshold>>, read_option<in<multigrid, prolongator_steps>>,
        read_option<in<multigrid, coarse_rows>>, read_option<in<multigrid, gathered_rows>>,
        read_option<in<multigrid, reuse>>, read_option<in<multigrid, levels>>, read_option<in<multigrid, smoother>>,
        read_option<in<multigrid, coarse_smoother>>, read_option<in<multigrid, smoothing_steps>>}) {
    read(pc, items);
  }
}

}  // namespace

void read_multigrid_options(PC pc, OptionItems PetscOptionsObject) {
  for (const auto read : {read_option<pressure_index>, read_option<weighting>, read_options_of<first>,
                          read_options_of<gradient>, read_option<refresh>}) {
    read(pc, PetscOptionsObject);
  }
}

void compose_multigrid_functions(PC pc) {
  check(PetscObjectComposeFunction(as_object(pc), get_interpolations_name, refuse_interpolations));
  if (!context_of(pc).method.has(Feature::near_null_space)) return;
  check(PetscObjectComposeFunction(as_object(pc), set_coordinates_name, set_coordinates));
}

void remove_multigrid_functions(PC pc) {
  check(PetscObjectComposeFunction(as_object(pc), get_interpolations_name, nullptr));
  check(PetscObjectComposeFunction(as_object(pc), set_coordinates_name, nullptr));
}

}  // namespace gpupc

using namespace gpupc;

PetscErrorCode PCGPUAMGSetThreshold(PC pc, PetscReal value) { return set_in_all<threshold>(pc, value); }
PetscErrorCode PCGPUAMGGetThreshold(PC pc, PetscReal *value) { return get<in<first, threshold>>(pc, value); }

PetscErrorCode PCGPUAMGSetNSmooths(PC pc, PetscInt value) { return set_in_all<prolongator_steps>(pc, value); }
PetscErrorCode PCGPUAMGGetNSmooths(PC pc, PetscInt *value) { return get<in<first, prolongator_steps>>(pc, value); }

PetscErrorCode PCGPUAMGSetCoarseEqLim(PC pc, PetscInt value) { return set_in_all<coarse_rows>(pc, value); }
PetscErrorCode PCGPUAMGGetCoarseEqLim(PC pc, PetscInt *value) { return get<in<first, coarse_rows>>(pc, value); }

PetscErrorCode PCGPUAMGSetProcEqLim(PC pc, PetscInt value) { return set_in_all<gathered_rows>(pc, value); }
PetscErrorCode PCGPUAMGGetProcEqLim(PC pc, PetscInt *value) { return get<in<first, gathered_rows>>(pc, value); }

PetscErrorCode PCGPUAMGSetReuseInterpolation(PC pc, PetscBool value) { return set_in_all<reuse>(pc, value); }
PetscErrorCode PCGPUAMGGetReuseInterpolation(PC pc, PetscBool *value) { return get<in<first, reuse>>(pc, value); }

PetscErrorCode PCGPUAMGSetLevels(PC pc, PetscInt value) { return set_in_all<levels>(pc, value); }
PetscErrorCode PCGPUAMGGetLevels(PC pc, PetscInt *value) { return get<in<first, levels>>(pc, value); }

PetscErrorCode PCGPUAMGSetSmoother(PC pc, PCGPUAMGSmoother value) { return set_in_all<smoother>(pc, value); }
PetscErrorCode PCGPUAMGGetSmoother(PC pc, PCGPUAMGSmoother *value) { return get<in<first, smoother>>(pc, value); }

PetscErrorCode PCGPUAMGSetCoarseSmoother(PC pc, PCGPUAMGSmoother value) {
  return set_in_all<coarse_smoother>(pc, value);
}
PetscErrorCode PCGPUAMGGetCoarseSmoother(PC pc, PCGPUAMGSmoother *value) {
  return get<in<first, coarse_smoother>>(pc, value);
}

PetscErrorCode PCGPUAMGSetSmoothingSteps(PC pc, PetscInt value) { return set_in_all<smoothing_steps>(pc, value); }
PetscErrorCode PCGPUAMGGetSmoothingSteps(PC pc, PetscInt *value) { return get<in<first, smoothing_steps>>(pc, value); }

PetscErrorCode PCGPUSetRefresh(PC pc, PCGPURefresh value) { return set<refresh>(pc, value); }
PetscErrorCode PCGPUGetRefresh(PC pc, PCGPURefresh *value) { return get<refresh>(pc, value); }
PetscErrorCode PCGPUCPRSetPressureIndex(PC pc, PetscInt value) { return set<pressure_index>(pc, value); }
PetscErrorCode PCGPUCPRGetPressureIndex(PC pc, PetscInt *value) { return get<pressure_index>(pc, value); }

PetscErrorCode PCGPUCPRSetWeighting(PC pc, PCGPUCPRWeighting value) { return set<weighting>(pc, value); }
PetscErrorCode PCGPUCPRGetWeighting(PC pc, PCGPUCPRWeighting *value) { return get<weighting>(pc, value); }

PetscErrorCode PCGPUCPRSetWeights(PC pc, Vec weights) {
  return guarded([&] {
    if (!applies(pc, weighting)) return;
    if (weights && as_object(weights)->classid != VEC_CLASSID) {
      throw_petsc_error(PETSC_ERR_ARG_WRONG, "The weights are not a Vec");
    }
    context_of(pc).weights.share(weights);
    require_setup(pc);
  });
}

PetscErrorCode PCGPUCPRGetWeights(PC pc, Vec *weights) {
  return guarded([&] {
    require_gettable(pc, weighting, weights);
    *weights = context_of(pc).weights;
  });
}
