#include "petsc/pc/options.hpp"

#include "gpupc.h"
#include "petsc/pc/outer_presolve.hpp"
#include "petsc/pc/setting.hpp"

namespace gpupc {
namespace {

constexpr const char *device_option = "-gpupc_device", *group_option = "-gpupc_group_size";

constexpr Accepted<PetscInt> step_counts{"0 to 10000", [](PetscInt count) { return count >= 0 && count <= 10000; }};

constexpr Setting<PetscBool> dilu{
    "-pc_T_dilu",
    "PCGPUSetDILU",
    "Factor only the diagonal",
    with<Feature::factors>,
    {},
    [](PC pc) { return to_petsc(choices_of(pc).factors.dilu); },
    [](Options &options, PetscBool value) { return change(options.choices.factors.dilu, value == PETSC_TRUE); }};

constexpr Setting<PetscBool> matching{
    "-pc_T_matching",
    "PCGPUSetMatching",
    "First permute and scale the matrix to a large diagonal",
    one_level,
    {},
    [](PC pc) { return to_petsc(choices_of(pc).matching.wanted.value_or(false)); },
    [](Options &options, PetscBool value) { return change(options.choices.matching.wanted, value == PETSC_TRUE); }};

constexpr Setting<PetscReal> fill{
    "-pc_T_fill",
    "PCGPUSetFill",
    "Threshold factors with at most so many times the matrix's entries; 0 gives levels of fill",
    with<Feature::threshold>,
    {"a number from 0 to 1e9", [](PetscReal value) { return value >= 0 && value <= 1e9; }},
    [](PC pc) { return parameters_in_force(pc).factorizer->threshold_fill.value_or(0); },
    [](Options &options, PetscReal value) { return change(options.choices.factors.fill, value); }};

constexpr Setting<PetscInt> sweeps{
    "-pc_T_sweeps",
    "PCGPUSetSweeps",
    "Chow-Patel sweeps; 0 gives exact factors",
    with<Feature::factors>,
    step_counts,
    [](PC pc) -> PetscInt { return choices_of(pc).factors.sweeps; },
    [](Options &options, PetscInt value) { return change(options.choices.factors.sweeps, static_cast<int>(value)); }};

constexpr Setting<PetscBool> warm_start{"-pc_T_warm_start",
                                        "PCGPUSetWarmStart",
                                        "Start sweeps from the last factors",
                                        with<Feature::factors>,
                                        {},
                                        [](PC pc) { return to_petsc(choices_of(pc).factors.warm_start); },
                                        [](Options &options, PetscBool value) {
                                          options.choices.factors.warm_start = value == PETSC_TRUE;
                                          return false;
                                        }};

constexpr Setting<PetscInt> solve_sweeps{
    "-pc_T_solve_sweeps",
    "PCGPUSetSolveSweeps",
    "Jacobi steps for each triangular solve; 0 is exact",
    with<Feature::exact_solves>,
    step_counts,
    [](PC pc) -> PetscInt { return choices_of(pc).solves.sweeps; },
    [](Options &options, PetscInt value) { return change(options.choices.solves.sweeps, static_cast<int>(value)); }};

constexpr Setting<PetscInt> tile{
    "-pc_T_tile",
    "PCGPUSetTile",
    "Unknowns in the diagonal tiles of those steps: 0, 16, 32, 64 or 128",
    with<Feature::exact_solves>,
    {"0, 16, 32, 64 or 128", [](PetscInt n) { return n == 0 || n == 16 || n == 32 || n == 64 || n == 128; }},
    [](PC pc) -> PetscInt { return choices_of(pc).solves.tile; },
    [](Options &options, PetscInt value) { return change(options.choices.solves.tile, static_cast<int>(value)); }};

constexpr Setting<PetscInt> power{
    "-pc_T_power",
    "PCGPUSetPower",
    "Power of the factors that gives the inverses' pattern",
    with<Feature::isai>,
    {"1 to 1000, or decide", [](PetscInt value) { return value == PETSC_DECIDE || (value >= 1 && value <= 1000); }},
    [](PC pc) -> PetscInt { return choices_of(pc).solves.power.value_or(PETSC_DECIDE); },
    [](Options &options, PetscInt value) { return change(options.choices.solves.power, unless_decide(value)); }};

constexpr Setting<PetscInt> relaxations{
    "-pc_T_relaxations",
    "PCGPUSetRelaxations",
    "Relaxation steps after each inverse",
    with<Feature::isai>,
    {"0 to 10000, or decide", [](PetscInt count) { return count == PETSC_DECIDE || step_counts.test(count); }},
    [](PC pc) -> PetscInt { return choices_of(pc).solves.relaxations.value_or(PETSC_DECIDE); },
    [](Options &options, PetscInt value) { return change(options.choices.solves.relaxations, unless_decide(value)); }};

constexpr Setting<PetscInt> expected_solves{
    "-pc_T_expected_solves",
    "PCGPUSetExpectedSolves",
    "How many solves a search may count on to repay its cost",
    with<Feature::singular>,
    {"1 to 1000000000, or decide",
     [](PetscInt count) { return count == PETSC_DECIDE || (count >= 1 && count <= 1'000'000'000); }},
    [](PC pc) -> PetscInt { return choices_of(pc).usage.expected_solves.value_or(PETSC_DECIDE); },
    [](Options &options, PetscInt value) {
      return change(options.choices.usage.expected_solves, unless_decide(value));
    }};

constexpr Setting<PetscBool> multigrid_fallback{
    "-pc_T_multigrid_fallback",
    "PCGPUSetMultigridFallback",
    "Use multigrid where one level would report convergence with a large error",
    with<Feature::multigrid_fallback>,
    {},
    [](PC pc) { return to_petsc(choices_of(pc).multigrid_fallback); },
    [](Options &options, PetscBool value) { return change(options.choices.multigrid_fallback, value == PETSC_TRUE); }};

constexpr std::array<const char *, 3> precision_names{"single", "double", nullptr};

constexpr Setting<PCGPUPrecision> precision{
    "-pc_T_precision",
    "PCGPUSetPrecision",
    "How the applied factors are stored",
    any_method,
    {"single or double",
     [](PCGPUPrecision value) { return value == PC_GPU_PRECISION_SINGLE || value == PC_GPU_PRECISION_DOUBLE; },
     precision_names.data()},
    [](PC pc) {
      const Precision storage = parameters_in_force(pc).storage;
      return storage == Precision::fp32 ? PC_GPU_PRECISION_SINGLE : PC_GPU_PRECISION_DOUBLE;
    },
    [](Options &options, PCGPUPrecision value) {
      return change(options.choices.precision, value == PC_GPU_PRECISION_SINGLE ? Precision::fp32 : Precision::fp64);
    }};

constexpr Setting<PetscBool> resident{"-pc_T_resident",
                                      "PCGPUSetResident",
                                      "Keep the Krylov iteration on the device",
                                      any_method,
                                      {},
                                      [](PC pc) { return to_petsc(context_of(pc).options.resident); },
                                      [](Options &options, PetscBool value) {
                                        options.resident = value == PETSC_TRUE;
                                        return false;
                                      }};

// These take no prefix, and are read elsewhere. Here they are only listed.
void list_global_options(OptionItems PetscOptionsObject) {
  std::array<char, 256> request{};
  PetscBool nested = PETSC_TRUE;
  PetscInt ranks = PETSC_DECIDE;
  const auto prefix = std::exchange(PetscOptionsObject->prefix, nullptr);
  const PetscErrorCode listed = guarded([&] {
    check(PetscOptionsString(device_option, "OpenCL device: gpu, cpu, an index or part of a name", "GPUPCSetDevice", "",
                             request.data(), request.size(), nullptr));
    check(PetscOptionsInt(group_option, "The most ranks that share one owner of a device", "None", ranks, &ranks,
                          nullptr));
    check(PetscOptionsBool(nested_option,
                           "Keep solves on the device inside bjacobi, asm, fieldsplit, composite, mg, gamg and ksp",
                           "None", nested, &nested, nullptr));
  });
  PetscOptionsObject->prefix = prefix;
  check(listed);
}

}  // namespace

void read_own_options(PC pc, OptionItems PetscOptionsObject) {
  for (const auto read :
       {read_option<dilu>, read_option<matching>, read_option<fill>, read_option<sweeps>, read_option<warm_start>,
        read_option<solve_sweeps>, read_option<tile>, read_option<power>, read_option<relaxations>,
        read_option<expected_solves>, read_option<multigrid_fallback>, read_option<precision>, read_option<resident>}) {
    read(pc, PetscOptionsObject);
  }
  list_global_options(PetscOptionsObject);
}

std::string device_request(PC pc) {
  std::array<char, 256> request{};
  PetscBool found = PETSC_FALSE;
  check(PetscOptionsGetString(as_object(pc)->options, nullptr, device_option, request.data(), request.size(), &found));
  if (!found) check(GPUPCGetDevice(request.data(), request.size()));
  return request.data();
}

int most_group_ranks(PC pc) {
  PetscInt ranks = PETSC_DECIDE;
  PetscBool found = PETSC_FALSE;
  check(PetscOptionsGetInt(as_object(pc)->options, nullptr, group_option, &ranks, &found));
  if (!found) check(PetscOptionsGetInt(nullptr, nullptr, group_option, &ranks, nullptr));
  if (ranks == PETSC_DECIDE) return INT_MAX;
  if (ranks < 1) throw Error(Cause::argument, concat(group_option, " must be at least 1, not ", ranks));
  return static_cast<int>(std::min<PetscInt>(ranks, INT_MAX));
}

}  // namespace gpupc

using namespace gpupc;

PetscErrorCode GPUPCSetDevice(const char request[]) {
  return request && *request ? PetscOptionsSetValue(nullptr, device_option, request)
                             : PetscOptionsClearValue(nullptr, device_option);
}
PetscErrorCode GPUPCGetDevice(char request[], size_t size) {
  return guarded([&] {
    if (!request || size == 0) throw_petsc_error(PETSC_ERR_ARG_NULL, "There is no room for the result");
    request[0] = '\0';
    check(PetscOptionsGetString(nullptr, nullptr, device_option, request, size, nullptr));
  });
}

PetscErrorCode PCGPUSetDILU(PC pc, PetscBool value) { return set<dilu>(pc, value); }
PetscErrorCode PCGPUGetDILU(PC pc, PetscBool *value) { return get<dilu>(pc, value); }

PetscErrorCode PCGPUSetMultigridFallback(PC pc, PetscBool value) { return set<multigrid_fallback>(pc, value); }
PetscErrorCode PCGPUGetMultigridFallback(PC pc, PetscBool *value) { return get<multigrid_fallback>(pc, value); }

PetscErrorCode PCGPUSetMatching(PC pc, PetscBool value) { return set<matching>(pc, value); }
PetscErrorCode PCGPUGetMatching(PC pc, PetscBool *value) { return get<matching>(pc, value); }

PetscErrorCode PCGPUSetFill(PC pc, PetscReal value) { return set<fill>(pc, value); }
PetscErrorCode PCGPUGetFill(PC pc, PetscReal *value) { return get<fill>(pc, value); }

PetscErrorCode PCGPUSetSweeps(PC pc, PetscInt value) { return set<sweeps>(pc, value); }
PetscErrorCode PCGPUGetSweeps(PC pc, PetscInt *value) { return get<sweeps>(pc, value); }

PetscErrorCode PCGPUSetWarmStart(PC pc, PetscBool value) { return set<warm_start>(pc, value); }
PetscErrorCode PCGPUGetWarmStart(PC pc, PetscBool *value) { return get<warm_start>(pc, value); }

PetscErrorCode PCGPUSetSolveSweeps(PC pc, PetscInt value) { return set<solve_sweeps>(pc, value); }
PetscErrorCode PCGPUGetSolveSweeps(PC pc, PetscInt *value) { return get<solve_sweeps>(pc, value); }

PetscErrorCode PCGPUSetTile(PC pc, PetscInt value) { return set<tile>(pc, value); }
PetscErrorCode PCGPUGetTile(PC pc, PetscInt *value) { return get<tile>(pc, value); }

PetscErrorCode PCGPUSetPower(PC pc, PetscInt value) { return set<power>(pc, value); }
PetscErrorCode PCGPUGetPower(PC pc, PetscInt *value) { return get<power>(pc, value); }

PetscErrorCode PCGPUSetRelaxations(PC pc, PetscInt value) { return set<relaxations>(pc, value); }
PetscErrorCode PCGPUGetRelaxations(PC pc, PetscInt *value) { return get<relaxations>(pc, value); }

PetscErrorCode PCGPUSetExpectedSolves(PC pc, PetscInt value) { return set<expected_solves>(pc, value); }
PetscErrorCode PCGPUGetExpectedSolves(PC pc, PetscInt *value) { return get<expected_solves>(pc, value); }

PetscErrorCode PCGPUSetPrecision(PC pc, PCGPUPrecision value) { return set<precision>(pc, value); }
PetscErrorCode PCGPUGetPrecision(PC pc, PCGPUPrecision *value) { return get<precision>(pc, value); }

PetscErrorCode PCGPUSetResident(PC pc, PetscBool value) { return set<resident>(pc, value); }
PetscErrorCode PCGPUGetResident(PC pc, PetscBool *value) { return get<resident>(pc, value); }
