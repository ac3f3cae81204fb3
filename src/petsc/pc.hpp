// The state behind a PC. The three types are one implementation with different defaults.
#pragma once
#include <petsc/private/pcimpl.h>

#include "petsc/device_operator.hpp"
#include "precond/preconditioner.hpp"

namespace gpupc {

enum class Kind { ilu, icc, isai };

// What the user asked for.
struct Options {
  explicit Options(Kind kind);

  Settings settings;  // those that the next members and the matrix do not decide
  std::string ordering;
  bool ordering_is_default = true;
  std::optional<MatFactorShiftType> shift;
  bool diagonal_fill = false;
  bool resident = true;
};

// What set-ups have made. PCReset drops it.
struct Setup {
  explicit Setup(const Device &shared) : device(shared.with_own_account()), copy(device) {}

  Device device;
  MatrixCopy copy;
  std::tuple<Survey, int, int, int, std::string> analysed_for;  // the pattern, both block sizes, form and ordering
  std::shared_ptr<Preconditioner> as_asked;
  std::shared_ptr<Preconditioner> in_natural_order;  // for when the default order fails
  std::shared_ptr<Preconditioner> preconditioner;    // the one of those two that is in use
  std::string failure;                               // the same on all ranks
  std::shared_ptr<VectorSpace> space;
  std::shared_ptr<DeviceOperator> stand_in;
  Buffer batch_in, batch_out;  // for PCMatApply
};

struct Context {
  explicit Context(Kind own_kind) : kind(own_kind), options(own_kind) {}
  const char *name() const;

  Kind kind;
  Options options;
  std::unique_ptr<Setup> setup;
  std::string last_solve;  // how it ran, for the view
  bool last_solve_copied = false;
};

inline Context &context_of(PC pc) { return *static_cast<Context *>(pc->data); }
// Null unless `pc` is of one of our types.
Context *find_context(PC pc);

// Makes the next PCSetUp run even if the matrix is unchanged.
inline void require_setup(PC pc) { pc->setupcalled = {}; }

MatFactorShiftType shift_type(const Options &options, bool definite);

void create(PC pc, Kind kind);                                 // pc.cpp
void initialize_package();                                     // package.cpp
void set_up(PC pc);                                            // setup.cpp
void set_from_options(PC pc, OptionItems PetscOptionsObject);  // options.cpp
void compose_factor_functions(PC pc, bool present);            // options.cpp
std::string device_request(PC pc);                             // options.cpp
void view(PC pc, PetscViewer viewer);                          // view.cpp

}  // namespace gpupc
