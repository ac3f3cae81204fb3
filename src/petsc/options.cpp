// Every setting, as an option and as a function.
#include <charconv>
#include <cstring>

#include "gpupc.h"
#include "petsc/pc.hpp"

namespace gpupc {
namespace {

constexpr const char *device_option = "-gpupc_device";

// A whole-number setting.
struct Count {
  const char *option;  // after the type's name
  const char *function;
  const char *help;
  int Settings::*member;
  int most;
  bool for_isai, for_others;

  bool applies(const Context *context) const {
    return context && (context->kind == Kind::isai ? for_isai : for_others);
  }
  int value(const Context &context) const { return std::max(context.options.settings.*member, 0); }
};

constexpr int most_steps = 10000, most_levels = 1000;
constexpr Count levels{nullptr, "PCFactorSetLevels", "Levels of fill", &Settings::fill, most_levels, true, true};
constexpr Count sweeps{
    "sweeps", "PCGPUSetSweeps", "Chow-Patel sweeps; 0 gives exact factors", &Settings::sweeps, most_steps, true, true};
constexpr Count solve_sweeps{"solve_sweeps",
                             "PCGPUSetSolveSweeps",
                             "Jacobi steps for each triangular solve; 0 is exact",
                             &Settings::solve_sweeps,
                             most_steps,
                             false,
                             true};
constexpr Count tile{"tile",
                     "PCGPUSetTile",
                     "Unknowns in the diagonal tiles of those steps: 0, 16, 32, 64 or 128",
                     &Settings::tile,
                     128,
                     false,
                     true};
constexpr Count power{"power",
                      "PCGPUSetPower",
                      "Power of the factors that gives the inverses' pattern; 0 chooses",
                      &Settings::power,
                      most_levels,
                      true,
                      false};
constexpr Count relaxations{"relaxations",
                            "PCGPUSetRelaxations",
                            "Relaxation steps after each inverse",
                            &Settings::relaxations,
                            most_steps,
                            true,
                            false};

std::string option_name(const Context &context, const char *option) {
  return option ? text("-pc_", context.name(), "_", option) : "-pc_factor_levels";
}

// A change takes effect at the next use of the PC.
template <class Value, class New>
void assign(PC pc, Value &setting, const New &value) {
  if (setting == value) return;
  setting = value;
  require_setup(pc);
}

void set_count(PC pc, const Count &count, PetscInt value) {
  Context *context = find_context(pc);
  if (!count.applies(context)) return;
  const bool is_tile = &count == &tile;
  if (value < 0 || value > count.most || (is_tile && value != 0 && (value < 16 || (value & (value - 1)) != 0))) {
    throw Error(Cause::argument, text(option_name(*context, count.option), " takes ",
                                      is_tile ? "0, 16, 32, 64 or 128" : text("0 to ", count.most), ", not ", value));
  }
  assign(pc, context->options.settings.*count.member, static_cast<int>(value));
}

template <class Value, class Read>
PetscErrorCode get(PC pc, Value *value, const Read &read, const Count *count = nullptr) {
  return guarded([&] {
    const Context *context = find_context(pc);
    if (!context || (count && !count->applies(context))) {
      raise(PETSC_ERR_ARG_WRONG, text("A PC of type ", type_of(pc), " has no such setting"));
    }
    if (!value) raise(PETSC_ERR_ARG_NULL, "The pointer for the result is null");
    *value = static_cast<Value>(read(*context));
  });
}

PetscErrorCode get_count(PC pc, const Count &count, PetscInt *value) {
  return get(
      pc, value, [&](const Context &context) { return count.value(context); }, &count);
}

template <class Change>
PetscErrorCode set(PC pc, const Change &change) {
  return guarded([&] {
    if (Context *context = find_context(pc)) change(context->options);
  });
}

void require_finite(const char *option, PetscReal value) {
  if (!(value >= 0) || std::isinf(value)) {
    throw Error(Cause::argument, text(option, " takes a finite number from 0 up, not ", value));
  }
}

PetscErrorCode set_levels(PC pc, PetscInt value) {
  return guarded([&] { set_count(pc, levels, value); });
}
PetscErrorCode get_levels(PC pc, PetscInt *value) { return get_count(pc, levels, value); }

PetscErrorCode set_shift_type(PC pc, MatFactorShiftType type) {
  return set(pc, [&](Options &options) {
    const int number = type;
    if (number != PETSC_DECIDE && (number < MAT_SHIFT_NONE || number > MAT_SHIFT_INBLOCKS)) {
      throw Error(Cause::argument, "-pc_factor_shift_type takes none, nonzero, positive_definite or inblocks");
    }
    assign(pc, options.shift, number == PETSC_DECIDE ? MAT_SHIFT_NONE : type);
  });
}
PetscErrorCode get_shift_type(PC pc, MatFactorShiftType *type) {
  return get(pc, type, [](const Context &context) { return shift_type(context.options, context.kind == Kind::icc); });
}

PetscErrorCode set_shift_amount(PC pc, PetscReal amount) {
  return set(pc, [&](Options &options) {
    if (amount == PETSC_DECIDE) amount = Settings().shift_amount;
    require_finite("-pc_factor_shift_amount", amount);
    assign(pc, options.settings.shift_amount, amount);
  });
}
PetscErrorCode get_shift_amount(PC pc, PetscReal *amount) {
  return get(pc, amount, [](const Context &context) { return context.options.settings.shift_amount; });
}

PetscErrorCode set_zero_pivot(PC pc, PetscReal zero) {
  return set(pc, [&](Options &options) {
    require_finite("-pc_factor_zeropivot", zero);
    assign(pc, options.settings.zero_pivot, zero);
  });
}
PetscErrorCode get_zero_pivot(PC pc, PetscReal *zero) {
  return get(pc, zero,
             [](const Context &context) { return context.options.settings.zero_pivot.value_or(rounding_level); });
}

PetscErrorCode set_ordering(PC pc, MatOrderingType name) {
  return set(pc, [&](Options &options) {
    PetscFunctionList list = nullptr;
    void (*known)() = nullptr;
    check(MatGetOrderingList(&list));
    if (name) check(PetscFunctionListFind(list, name, &known));
    if (!known && (!name || std::string(name) != "multicolor")) {
      throw Error(Cause::argument, text("-pc_factor_mat_ordering_type takes multicolor or one of PETSc's orderings, ",
                                        "such as natural, rcm, nd, 1wd and qmd, not ", name ? name : "null"));
    }
    assign(pc, options.ordering, name);
    assign(pc, options.ordering_is_default, false);
  });
}

PetscErrorCode set_diagonal_fill(PC pc, PetscBool fill) {
  return set(pc, [&](Options &options) { assign(pc, options.diagonal_fill, fill == PETSC_TRUE); });
}
PetscErrorCode get_diagonal_fill(PC pc, PetscBool *fill) {
  return get(pc, fill, [](const Context &context) { return context.options.diagonal_fill; });
}

PetscErrorCode get_in_place(PC pc, PetscBool *in_place) {
  return get(pc, in_place, [](const Context &) { return false; });
}

// Lists the option for -help, and reads it as text: PETSc's own reading wraps numbers that overflow.
void read_count(PC pc, OptionItems PetscOptionsObject, const Count &count) {
  const Context &context = context_of(pc);
  if (!count.applies(&context)) return;
  const std::string name = option_name(context, count.option);
  std::array<char, 64> given{};
  PetscBool found = PETSC_FALSE;
  check(PetscOptionsString(name.c_str(), count.help, count.function, text(count.value(context)).c_str(), given.data(),
                           given.size(), &found));
  if (!found) return;
  PetscInt value = 0;
  const char *end = given.data() + std::strlen(given.data());
  const auto [stop, fault] = std::from_chars(given.data(), end, value);
  if (fault != std::errc() || stop != end) {
    throw Error(Cause::argument,
                text(name, " takes a whole number from 0 to ", count.most, ", not '", given.data(), "'"));
  }
  set_count(pc, count, value);
}

void read_flag(PC pc, OptionItems PetscOptionsObject, const std::string &name, const char *help, const char *function,
               bool now, PetscErrorCode (*setter)(PC, PetscBool)) {
  PetscBool value = now ? PETSC_TRUE : PETSC_FALSE, found = PETSC_FALSE;
  check(PetscOptionsBool(name.c_str(), help, function, value, &value, &found));
  if (found) check(setter(pc, value));
}

void read_real(PC pc, OptionItems PetscOptionsObject, const char *name, const char *help, const char *function,
               PetscReal value, PetscErrorCode (*setter)(PC, PetscReal)) {
  PetscBool found = PETSC_FALSE;
  check(PetscOptionsReal(name, help, function, value, &value, &found));
  if (found) check(setter(pc, value));
}

void read_factor_options(PC pc, OptionItems PetscOptionsObject) {
  const Context &context = context_of(pc);
  const Options &options = context.options;
  PetscBool found = PETSC_FALSE;
  read_count(pc, PetscOptionsObject, levels);
  std::array<char, 256> ordering{};
  check(PetscOptionsString("-pc_factor_mat_ordering_type", "Order of elimination: multicolor, or one of PETSc's",
                           "PCFactorSetMatOrderingType", options.ordering.c_str(), ordering.data(), ordering.size(),
                           &found));
  if (found) check(set_ordering(pc, ordering.data()));
  PetscInt shift = shift_type(options, context.kind == Kind::icc);
  check(PetscOptionsEList("-pc_factor_shift_type", "How to shift the diagonal when a pivot fails",
                          "PCFactorSetShiftType", MatFactorShiftTypes, MAT_SHIFT_INBLOCKS + 1,
                          MatFactorShiftTypes[shift], &shift, &found));
  if (found) check(set_shift_type(pc, static_cast<MatFactorShiftType>(shift)));
  read_real(pc, PetscOptionsObject, "-pc_factor_shift_amount", "The first shift to try", "PCFactorSetShiftAmount",
            options.settings.shift_amount, set_shift_amount);
  read_real(pc, PetscOptionsObject, "-pc_factor_zeropivot", "Pivots up to this size count as zero",
            "PCFactorSetZeroPivot", options.settings.zero_pivot.value_or(rounding_level), set_zero_pivot);
  read_flag(pc, PetscOptionsObject, "-pc_factor_diagonal_fill", "Take a missing diagonal entry for a stored zero",
            "PCFactorSetAllowDiagonalFill", options.diagonal_fill, set_diagonal_fill);
}

}  // namespace

Options::Options(Kind kind) : ordering(kind == Kind::isai ? "multicolor" : MATORDERINGNATURAL) {
  settings.isai = settings.single = kind == Kind::isai;
}

MatFactorShiftType shift_type(const Options &options, bool definite) {
  return options.shift.value_or(definite ? MAT_SHIFT_POSITIVE_DEFINITE : MAT_SHIFT_NONE);
}

std::string device_request(PC pc) {
  std::array<char, 256> request{};
  PetscBool found = PETSC_FALSE;
  check(PetscOptionsGetString(object(pc)->options, nullptr, device_option, request.data(), request.size(), &found));
  if (!found) check(GPUPCGetDevice(request.data(), request.size()));
  return request.data();
}

void set_from_options(PC pc, OptionItems PetscOptionsObject) {
  const Context &context = context_of(pc);
  const Options &options = context.options;
  read_factor_options(pc, PetscOptionsObject);
  for (const Count *count : {&sweeps, &solve_sweeps, &tile, &power, &relaxations}) {
    read_count(pc, PetscOptionsObject, *count);
  }
  read_flag(pc, PetscOptionsObject, option_name(context, "warm_start"), "Start sweeps from the last factors",
            "PCGPUSetWarmStart", options.settings.warm_start, PCGPUSetWarmStart);
  read_flag(pc, PetscOptionsObject, option_name(context, "resident"), "Keep the Krylov iteration on the device",
            "PCGPUSetResident", options.resident, PCGPUSetResident);
  const std::array<const char *, 2> precisions{"single", "double"};
  PetscInt precision = options.settings.single ? PC_GPU_PRECISION_SINGLE : PC_GPU_PRECISION_DOUBLE;
  PetscBool found = PETSC_FALSE;
  check(PetscOptionsEList(option_name(context, "precision").c_str(), "How the applied factors are stored",
                          "PCGPUSetPrecision", precisions.data(), 2, precisions[precision], &precision, &found));
  if (found) check(PCGPUSetPrecision(pc, static_cast<PCGPUPrecision>(precision)));

  // This one takes no prefix, and is read at set-up. Here it is only listed.
  std::array<char, 256> request{};
  const auto prefix = std::exchange(PetscOptionsObject->prefix, nullptr);
  const PetscErrorCode listed = PetscOptionsString(device_option, "OpenCL device: gpu, cpu, an index or part of a name",
                                                   "GPUPCSetDevice", "", request.data(), request.size(), nullptr);
  PetscOptionsObject->prefix = prefix;
  check(listed);
}

void compose_factor_functions(PC pc, bool present) {
  const auto compose = [&](const char *name, auto function) {
    check(PetscObjectComposeFunction(object(pc), name, (present ? function : nullptr)));
  };
  compose("PCFactorSetLevels_C", set_levels);
  compose("PCFactorGetLevels_C", get_levels);
  compose("PCFactorSetShiftType_C", set_shift_type);
  compose("PCFactorGetShiftType_C", get_shift_type);
  compose("PCFactorSetShiftAmount_C", set_shift_amount);
  compose("PCFactorGetShiftAmount_C", get_shift_amount);
  compose("PCFactorSetZeroPivot_C", set_zero_pivot);
  compose("PCFactorGetZeroPivot_C", get_zero_pivot);
  compose("PCFactorSetMatOrderingType_C", set_ordering);
  compose("PCFactorSetAllowDiagonalFill_C", set_diagonal_fill);
  compose("PCFactorGetAllowDiagonalFill_C", get_diagonal_fill);
  compose("PCFactorGetUseInPlace_C", get_in_place);
}

}  // namespace gpupc

using namespace gpupc;

PetscErrorCode GPUPCSetDevice(const char request[]) {
  return request && *request ? PetscOptionsSetValue(nullptr, device_option, request)
                             : PetscOptionsClearValue(nullptr, device_option);
}
PetscErrorCode GPUPCGetDevice(char request[], size_t size) {
  return guarded([&] {
    if (!request || size == 0) raise(PETSC_ERR_ARG_NULL, "There is no room for the result");
    request[0] = '\0';
    check(PetscOptionsGetString(nullptr, nullptr, device_option, request, size, nullptr));
  });
}

PetscErrorCode PCGPUSetSweeps(PC pc, PetscInt value) {
  return guarded([&] { set_count(pc, sweeps, value); });
}
PetscErrorCode PCGPUGetSweeps(PC pc, PetscInt *value) { return get_count(pc, sweeps, value); }

PetscErrorCode PCGPUSetSolveSweeps(PC pc, PetscInt value) {
  return guarded([&] { set_count(pc, solve_sweeps, value); });
}
PetscErrorCode PCGPUGetSolveSweeps(PC pc, PetscInt *value) { return get_count(pc, solve_sweeps, value); }

PetscErrorCode PCGPUSetTile(PC pc, PetscInt value) {
  return guarded([&] { set_count(pc, tile, value); });
}
PetscErrorCode PCGPUGetTile(PC pc, PetscInt *value) { return get_count(pc, tile, value); }

PetscErrorCode PCGPUSetPower(PC pc, PetscInt value) {
  return guarded([&] { set_count(pc, power, value); });
}
PetscErrorCode PCGPUGetPower(PC pc, PetscInt *value) { return get_count(pc, power, value); }

PetscErrorCode PCGPUSetRelaxations(PC pc, PetscInt value) {
  return guarded([&] { set_count(pc, relaxations, value); });
}
PetscErrorCode PCGPUGetRelaxations(PC pc, PetscInt *value) { return get_count(pc, relaxations, value); }

PetscErrorCode PCGPUSetWarmStart(PC pc, PetscBool value) {
  return set(pc, [&](Options &options) { options.settings.warm_start = value == PETSC_TRUE; });
}
PetscErrorCode PCGPUGetWarmStart(PC pc, PetscBool *value) {
  return get(pc, value, [](const Context &context) { return context.options.settings.warm_start; });
}

PetscErrorCode PCGPUSetResident(PC pc, PetscBool value) {
  return set(pc, [&](Options &options) { options.resident = value == PETSC_TRUE; });
}
PetscErrorCode PCGPUGetResident(PC pc, PetscBool *value) {
  return get(pc, value, [](const Context &context) { return context.options.resident; });
}

PetscErrorCode PCGPUSetPrecision(PC pc, PCGPUPrecision value) {
  return set(pc, [&](Options &options) {
    if (value != PC_GPU_PRECISION_SINGLE && value != PC_GPU_PRECISION_DOUBLE) {
      throw Error(Cause::argument, "The precision is PC_GPU_PRECISION_SINGLE or PC_GPU_PRECISION_DOUBLE");
    }
    assign(pc, options.settings.single, value == PC_GPU_PRECISION_SINGLE);
  });
}
PetscErrorCode PCGPUGetPrecision(PC pc, PCGPUPrecision *value) {
  return get(pc, value, [](const Context &context) {
    return context.options.settings.single ? PC_GPU_PRECISION_SINGLE : PC_GPU_PRECISION_DOUBLE;
  });
}
