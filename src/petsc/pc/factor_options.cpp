#include "petsc/pc/factor_options.hpp"

#include <cmath>

#include "petsc/pc/setting.hpp"

namespace gpupc {
namespace {

FactorizerParameters factorizer_in_force(PC pc) { return *parameters_in_force(pc).factorizer; }

constexpr Setting<PetscInt> levels{"-pc_factor_levels",
                                   "PCFactorSetLevels",
                                   "Levels of fill",
                                   with<Feature::factors>,
                                   {"0 to 1000", [](PetscInt value) { return value >= 0 && value <= 1000; }},
                                   [](PC pc) -> PetscInt { return choices_of(pc).factors.fill_level; },
                                   [](Options &options, PetscInt value) {
                                     return change(options.choices.factors.fill_level, static_cast<int>(value));
                                   }};

constexpr std::array<const char *, 5> shift_names{"NONE", "NONZERO", "POSITIVE_DEFINITE", "INBLOCKS", nullptr};

constexpr Setting<MatFactorShiftType> shift_type{
    "-pc_factor_shift_type",
    "PCFactorSetShiftType",
    "How to shift the diagonal when a pivot fails",
    with<Feature::factors>,
    {"none, nonzero, positive_definite or inblocks",
     [](MatFactorShiftType type) {
       const int number = type;
       return number == PETSC_DECIDE || (number >= MAT_SHIFT_NONE && number <= MAT_SHIFT_INBLOCKS);
     },
     shift_names.data()},
    [](PC pc) { return static_cast<MatFactorShiftType>(factorizer_in_force(pc).shift); },
    [](Options &options, MatFactorShiftType type) {
      const int number = type;
      return change(options.choices.factors.shift, number == PETSC_DECIDE ? Shift::none : static_cast<Shift>(number));
    }};

constexpr Accepted<PetscReal> amounts{"a finite number from 0 up", [](PetscReal value) {
                                        return value == PETSC_DECIDE || (value >= 0 && std::isfinite(value));
                                      }};

constexpr Setting<PetscReal> shift_amount{"-pc_factor_shift_amount",
                                          "PCFactorSetShiftAmount",
                                          "The first shift to try",
                                          with<Feature::factors>,
                                          amounts,
                                          [](PC pc) { return choices_of(pc).factors.shift_amount; },
                                          [](Options &options, PetscReal value) {
                                            return change(options.choices.factors.shift_amount,
                                                          value == PETSC_DECIDE ? FactorChoices().shift_amount : value);
                                          }};

constexpr Setting<PetscReal> zero_pivot{"-pc_factor_zeropivot",
                                        "PCFactorSetZeroPivot",
                                        "Pivots up to this size count as zero; -1 leaves only the relative test",
                                        with<Feature::factors>,
                                        amounts,
                                        [](PC pc) { return choices_of(pc).factors.zero_pivot.value_or(PETSC_DECIDE); },
                                        [](Options &options, PetscReal value) {
                                          return change(options.choices.factors.zero_pivot,
                                                        value == PETSC_DECIDE ? std::nullopt : std::optional(value));
                                        }};

constexpr Setting<PetscBool> diagonal_fill{"-pc_factor_diagonal_fill",
                                           "PCFactorSetAllowDiagonalFill",
                                           "Take a missing diagonal entry for a stored zero",
                                           with<Feature::factors>,
                                           {},
                                           [](PC pc) { return to_petsc(choices_of(pc).factors.diagonal_fill); },
                                           [](Options &options, PetscBool value) {
                                             return change(options.choices.factors.diagonal_fill, value == PETSC_TRUE);
                                           }};

Ordering ordering_named(MatOrderingType name) {
  for (const Ordering::Kind kind : {Ordering::Kind::natural, Ordering::Kind::multicolour}) {
    if (name && Ordering{kind}.name() == name) return {kind};
  }
  PetscFunctionList list = nullptr;
  void (*known)() = nullptr;
  check(MatGetOrderingList(&list));
  if (name) check(PetscFunctionListFind(list, name, &known));
  if (known) return {Ordering::Kind::custom, name};
  throw Error(Cause::argument, concat("-pc_factor_mat_ordering_type takes multicolor or one of PETSc's orderings, ",
                                      "such as natural, rcm, nd, 1wd and qmd, not ", name ? name : "null"));
}

PetscErrorCode set_ordering(PC pc, MatOrderingType name) {
  return guarded([&] {
    if (change(context_of(pc).options.choices.factors.ordering, ordering_named(name))) require_setup(pc);
  });
}

void read_ordering(PC pc, OptionItems PetscOptionsObject) {
  std::array<char, 256> name{};
  PetscBool found = PETSC_FALSE;
  check(PetscOptionsString("-pc_factor_mat_ordering_type", "Order of elimination: multicolor, or one of PETSc's",
                           "PCFactorSetMatOrderingType", factorizer_in_force(pc).ordering.name().c_str(), name.data(),
                           name.size(), &found));
  if (found) check(set_ordering(pc, name.data()));
}

PetscErrorCode get_in_place(PC, PetscBool *in_place) {
  *in_place = PETSC_FALSE;
  return PETSC_SUCCESS;
}

// Settings that change what PCILU computes, and that have no effect here. The view and -info say so.
struct Ignored {
  const char *function;
  const char *option;
};
constexpr Ignored nonzero_diagonal{"PCFactorReorderForNonzeroDiagonal", "-pc_factor_nonzeros_along_diagonal"};
constexpr Ignored drop_tolerance{"PCFactorSetDropTolerance", "-pc_factor_drop_tolerance"};
constexpr Ignored column_pivot{"PCFactorSetColumnPivot", "-pc_factor_column_pivot"};
constexpr Ignored pivot_in_blocks{"PCFactorSetPivotInBlocks", "-pc_factor_pivot_in_blocks"};
constexpr Ignored solver_type{"PCFactorSetMatSolverType", "-pc_factor_mat_solver_type"};
constexpr Ignored reuse_ordering{"PCFactorSetReuseOrdering", "-pc_factor_reuse_ordering"};
constexpr Ignored in_place{"PCFactorSetUseInPlace", "-pc_factor_in_place"};

void note_ignored(PC pc, const Ignored &setting) {
  const std::string name = concat(setting.option, " (", setting.function, ")");
  context_of(pc).options.ignored.insert(name);
  check(PetscInfo(pc, "%s has no effect on this type\n", name.c_str()));
}

template <const Ignored &setting, class... Values>
PetscErrorCode ignore(PC pc, Values...) {
  return guarded([&] { note_ignored(pc, setting); });
}

// As in PETSc, it has no effect on ICC.
PetscErrorCode reorder_for_nonzero_diagonal(PC pc, PetscReal tolerance) {
  return guarded([&] {
    const Method &method = context_of(pc).method;
    if (method.has(Feature::coarse_levels) || method.has(Feature::cholesky)) return note_ignored(pc, nonzero_diagonal);
    constexpr PetscReal petscs_default = 1e-10;
    if (!amounts.test(tolerance)) {
      throw Error(Cause::argument,
                  concat(nonzero_diagonal.option, " takes ", amounts.description, ", not ", tolerance));
    }
    Context &context = context_of(pc);
    if (!change(context.options.nonzero_diagonal, tolerance == PETSC_DECIDE ? petscs_default : tolerance)) return;
    if (context.setup) context.setup->pattern.reset();  // the swaps are found once for a pattern
    require_setup(pc);
  });
}

void read_nonzero_diagonal(PC pc, OptionItems PetscOptionsObject) {
  PetscBool given = PETSC_FALSE;
  check(PetscOptionsName(nonzero_diagonal.option,
                         "Swap columns so that no diagonal entry is under a tolerance, if one follows",
                         nonzero_diagonal.function, &given));
  if (!given) return;
  PetscReal tolerance = PETSC_DECIDE;
  check(
      PetscOptionsGetReal(as_object(pc)->options, as_object(pc)->prefix, nonzero_diagonal.option, &tolerance, nullptr));
  check(reorder_for_nonzero_diagonal(pc, tolerance));
}

PetscErrorCode get_factored_matrix(PC pc, Mat *) {
  return guarded([&] {
    const bool has_factors = context_of(pc).method.has(Feature::factors) && one_level(context_of(pc).method);
    throw Error(Cause::unsupported,
                concat("A PC of type ", type_of(pc), " has no factored Mat",
                       has_factors ? ". PCGPUCreateFactors() copies its factors from the device" : ""));
  });
}

// Calls visit(the name under which PETSc looks for a function, ours) for each.
template <class Visit>
void for_each_factor_function(const Visit &visit) {
  visit("PCFactorSetLevels", set<levels>);
  visit("PCFactorGetLevels", get<levels>);
  visit("PCFactorSetShiftType", set<shift_type>);
  visit("PCFactorGetShiftType", get<shift_type>);
  visit("PCFactorSetShiftAmount", set<shift_amount>);
  visit("PCFactorGetShiftAmount", get<shift_amount>);
  visit("PCFactorSetZeroPivot", set<zero_pivot>);
  visit("PCFactorGetZeroPivot", get<zero_pivot>);
  visit("PCFactorSetAllowDiagonalFill", set<diagonal_fill>);
  visit("PCFactorGetAllowDiagonalFill", get<diagonal_fill>);
  visit("PCFactorSetMatOrderingType", set_ordering);
  visit("PCFactorGetUseInPlace", get_in_place);
  visit(nonzero_diagonal.function, reorder_for_nonzero_diagonal);
  visit(drop_tolerance.function, &ignore<drop_tolerance, PetscReal, PetscReal, PetscInt>);
  visit(column_pivot.function, &ignore<column_pivot, PetscReal>);
  visit(pivot_in_blocks.function, &ignore<pivot_in_blocks, PetscBool>);
  visit(solver_type.function, &ignore<solver_type, MatSolverType>);
  visit(reuse_ordering.function, &ignore<reuse_ordering, PetscBool>);
  visit(in_place.function, &ignore<in_place, PetscBool>);
}

}  // namespace

void read_factor_options(PC pc, OptionItems PetscOptionsObject) {
  if (!context_of(pc).method.has(Feature::factors)) return;
  for (const auto read : {read_option<levels>, read_ordering, read_option<shift_type>, read_option<shift_amount>,
                          read_option<zero_pivot>, read_option<diagonal_fill>, read_nonzero_diagonal}) {
    read(pc, PetscOptionsObject);
  }
  for (const Ignored &setting :
       {drop_tolerance, column_pivot, pivot_in_blocks, solver_type, reuse_ordering, in_place}) {
    PetscBool given = PETSC_FALSE;
    check(PetscOptionsHasName(as_object(pc)->options, as_object(pc)->prefix, setting.option, &given));
    if (given) note_ignored(pc, setting);
  }
}

void compose_factor_functions(PC pc) {
  pc->ops->getfactoredmatrix = get_factored_matrix;
  if (!context_of(pc).method.has(Feature::factors)) return;
  for_each_factor_function([&](const char *name, auto function) {
    check(PetscObjectComposeFunction(as_object(pc), concat(name, "_C").c_str(), function));
  });
}

void remove_factor_functions(PC pc) {
  for_each_factor_function([&](const char *name, auto) {
    check(PetscObjectComposeFunction(as_object(pc), concat(name, "_C").c_str(), nullptr));
  });
}

}  // namespace gpupc
