#pragma once
#include <limits>
#include <optional>

namespace gpupc {

enum class Shift { none, nonzero, positive_definite, in_blocks };
enum class Order { natural, multicolour, given };

constexpr int largest_block_size = 16;
// A pivot that is this small beside the terms that it was summed from has lost all but its rounding errors.
constexpr double rounding_level = 100 * std::numeric_limits<double>::epsilon();

struct Settings {
  // The factors.
  bool cholesky = false;  // only the upper triangle is read
  Order order = Order::natural;
  int fill = 0;
  int sweeps = 0;  // 0 is exact
  bool warm_start = false;
  Shift shift = Shift::none;
  double shift_amount = rounding_level;
  std::optional<double> zero_pivot;     // an absolute bound, as in PETSc; without one only the relative test applies
  bool allow_missing_diagonal = false;  // and take it for a stored zero

  // How they are applied.
  bool isai = false;
  bool single = false;
  int solve_sweeps = 0;  // without ISAI; 0 is exact
  int tile = 0;          // for solve_sweeps; 0 is none
  int power = 0;         // with ISAI; 0 chooses
  int relaxations = -1;  // with ISAI; -1 is none, unless the choice of power asks for some
};

}  // namespace gpupc
