// The methods that users name, and their defaults. Every front end takes both from here.
#pragma once
#include <memory>
#include <set>

#include "precond/ams/ams.hpp"
#include "precond/cpr.hpp"

namespace gpupc {

// What a user has set, part by part. An empty member is left to the method.
struct FactorChoices {
  int fill_level = 0;
  std::optional<double> fill;  // of threshold factors; 0 is none
  std::optional<Ordering> ordering;
  bool diagonal_fill = false;
  bool dilu = false;
  int sweeps = 0;
  bool warm_start = false;
  std::optional<double> zero_pivot;
  std::optional<Shift> shift;
  double shift_amount = rounding_level;
};

struct SolveChoices {
  int sweeps = 0;
  int tile = 0;
  std::optional<int> power;
  std::optional<int> relaxations;
};

struct MatchingChoices {
  std::optional<bool> wanted;
  std::function<Indices()> custom_columns;  // see MatchedParameters
};

struct Choices {
  FactorChoices factors;
  SolveChoices solves;
  MatchingChoices matching;
  std::optional<Precision> precision;
  bool multigrid_fallback = true;
  MultigridSettings multigrid;  // of gpuams, that for the nodal vectors
  MultigridSettings gradient_multigrid;
  Vector near_null_space;
  CprSettings cpr;
  Vector weights;
  std::shared_ptr<const EdgeMesh> mesh;
  Usage usage;
};

// What the defaults depend on.
struct MatrixKind {
  bool stores_upper_triangle = false;
  bool positive_definite = false;  // as its owner declares
};

// What a method makes of the choices.
struct Parameters {
  std::optional<FactorizerParameters> factorizer;  // of the finest level, if the method has one
  Precision storage;
  std::function<void(Report &)> describe;
  Configure configure;  // without a matching
};

enum class Feature {
  factors,
  cholesky,            // its factors are always those of the upper triangle
  exact_solves,        // or Jacobi steps in their place
  isai,                // with all that gpuisai chooses
  threshold,           // factors on request or by default, and a matching where that is needed
  singular,            // systems need no option, and a search takes a number of expected solves
  multigrid_fallback,  // where one level would hide an error
  coarse_levels,       // that span the ranks
  near_null_space,     // is used
  pressure,
  edges  // of a mesh, which the user describes
};

// What a method works on, where a matrix has a block size but stores scalars.
enum class Blocks { as_stored, as_declared, as_declared_unless_large };

struct Method {
  const char *name;
  std::set<Feature> features;
  Blocks blocks;
  Parameters (*parameters_for)(const Choices &, MatrixKind);
  const char *multigrid_prefix = "";  // of the options for Choices::multigrid

  bool has(Feature feature) const { return features.count(feature) > 0; }
  // A user who names a shift type asks for PETSc's treatment of zero pivots.
  bool repairs_singular_matrices(const Choices &choices) const {
    return has(Feature::singular) && !choices.factors.shift;
  }
};

const std::vector<Method> &all_methods();
// Throws, with the list of names, if there is none.
const Method &method_named(const std::string &name);

// Gives the preconditioner the parameters for its next set-up. It is made anew unless it is of the right class.
void configure(std::unique_ptr<Preconditioner> &preconditioner, const Device &device, const Method &method,
               const Choices &choices, MatrixKind matrix = {});

}  // namespace gpupc
