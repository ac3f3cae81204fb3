// The methods that users name, and their defaults. Every front end takes both from here.
#pragma once
#include <array>
#include <memory>
#include <variant>

#include "precond/cpr.hpp"
#include "precond/jacobi.hpp"

namespace gpupc {

enum class Method { jacobi, isai, ilu, icc, ilut, amg, cpr };
// In the same order.
inline constexpr std::array method_names{"gpujacobi", "gpuisai", "gpuilu", "gpuicc", "gpuilut", "gpuamg", "gpucpr"};

const char *name_of(Method method);
// Throws, with the list of names, if there is none.
Method method_named(const std::string &name);
// Whether it works on the blocks of a matrix that has a block size but stores scalars.
bool uses_declared_blocks(Method method);

inline bool multilevel(Method method) { return method == Method::amg || method == Method::cpr; }

// What a user has set. An empty member is left to the method.
struct Choices {
  int fill_level = 0;
  std::optional<double> fill;  // of threshold factors; 0 is none
  std::optional<bool> matching;
  std::function<Indices()> custom_columns;  // see MatchedParameters
  std::optional<Ordering> ordering;
  bool diagonal_fill = false;
  bool dilu = false;
  int sweeps = 0;
  bool warm_start = false;
  std::optional<double> zero_pivot;
  std::optional<Shift> shift;
  double shift_amount = rounding_level;
  int solve_sweeps = 0;
  int tile = 0;
  std::optional<int> power;
  std::optional<int> relaxations;
  std::optional<Precision> precision;
  MultigridSettings multigrid;
  Vector near_null_space;
  CprSettings cpr;
  Vector weights;
};

// What the defaults depend on.
struct MatrixKind {
  bool stores_upper_triangle = false;
  bool positive_definite = false;  // as its owner declares
};

using Parameters = std::variant<IluParameters, AutomaticIluParameters, JacobiParameters, AmgParameters, CprParameters>;
Parameters parameters_for(Method method, const Choices &choices, MatrixKind matrix = {});

// Those of its factorization, on the finest level, if the method has one.
std::optional<FactorizerParameters> factorizer_of(const Parameters &parameters);

Precision precision_of(const Parameters &parameters);

// Gives the preconditioner the parameters for its next set-up. It is made anew unless it is of the right class.
void configure(std::unique_ptr<Preconditioner> &preconditioner, const Device &device, Method method,
               const Choices &choices, MatrixKind matrix = {});

}  // namespace gpupc
