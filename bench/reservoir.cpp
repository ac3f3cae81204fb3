#include "reservoir.hpp"

#include <array>
#include <cmath>
#include <map>
#include <random>

namespace bench {
namespace {

constexpr int phases = 3;
using Block = std::array<double, std::size_t{phases} * phases>;  // by columns: one for each unknown

constexpr std::array<double, phases> viscosity{2, 0.5, 0.05}, compressibility{1e-4, 4e-5, 2e-3};
constexpr std::array<double, 3> face_factor{1, 1, 30};  // area over distance, along each axis
constexpr double pore_volume_per_step = 0.05, well_factor = 0.3;

struct Cell {
  double permeability;
  double pressure;
  std::array<double, phases> saturation;

  double mobility(int phase) const { return saturation[phase] * saturation[phase] / viscosity[phase]; }
  double mobility_slope(int phase) const { return 2 * saturation[phase] / viscosity[phase]; }
};

// Phase 0 fills what the other two leave.
double saturation_slope(int phase, int unknown) { return phase == 0 ? -1 : phase == unknown ? 1 : 0; }

// A flood from the corner of cell 0. The permeability spans four decades.
std::vector<Cell> make_cells(int side, Inclusions inclusions) {
  std::mt19937 random(1);
  const auto signed_uniform = [&] { return static_cast<double>(random()) / 2147483648.0 - 1; };
  std::vector<Cell> cells;
  for (int z = 0; z < side; ++z) {
    const double layer = signed_uniform();
    for (int k = 0; k < side * side; ++k) {
      const int x = k % side, y = k / side;
      const double distance = std::hypot(x, y) / side;
      const double water = 0.2 + 0.5 * std::exp(-4 * distance), gas = 0.05 + 0.1 * (1 - 1.0 * z / side);
      const double rock = inclusions.coefficient_at({(x + 0.5) / side, (y + 0.5) / side, (z + 0.5) / side});
      cells.push_back(
          {rock * std::pow(10.0, layer + signed_uniform()), 1e-3 * z - 2 * distance, {1 - water - gas, water, gas}});
    }
  }
  return cells;
}

Block accumulation(const Cell &cell, double well_index) {
  Block block{};
  for (int phase = 0; phase < phases; ++phase) {
    block[phase] =
        pore_volume_per_step * cell.saturation[phase] * compressibility[phase] + well_index * cell.mobility(phase);
    for (int unknown = 1; unknown < phases; ++unknown) {
      block[phase + phases * unknown] = pore_volume_per_step * saturation_slope(phase, unknown);
    }
  }
  return block;
}

// Adds the derivatives of the flux out of `own`, whose mobilities are those of the upstream cell.
void add_flux(const Cell &own, const Cell &other, int axis, Block &by_own, Block &by_other) {
  const double transmissibility = face_factor[axis] * 2 / (1 / own.permeability + 1 / other.permeability);
  const double drop = own.pressure - other.pressure;
  const Cell &upstream = drop > 0 ? own : other;
  Block &by_upstream = drop > 0 ? by_own : by_other;
  for (int phase = 0; phase < phases; ++phase) {
    by_own[phase] += transmissibility * upstream.mobility(phase);
    by_other[phase] -= transmissibility * upstream.mobility(phase);
    for (int unknown = 1; unknown < phases; ++unknown) {
      by_upstream[phase + phases * unknown] +=
          transmissibility * drop * upstream.mobility_slope(phase) * saturation_slope(phase, unknown);
    }
  }
}

}  // namespace

System reservoir(int side, Inclusions inclusions) {
  const std::vector<Cell> cells = make_cells(side, inclusions);
  const std::array<int, 3> stride{1, side, side * side};
  System system{"reservoir", phases, {0}, {}, {}};
  for (int i = 0; i < static_cast<int>(cells.size()); ++i) {
    const bool producer = i % (side * side) == side * side - 1;
    std::map<int, Block> row{{i, accumulation(cells[i], producer ? well_factor * cells[i].permeability : 0)}};
    for (int axis = 0; axis < 3; ++axis) {
      for (const int step : {-1, 1}) {
        const int place = i / stride[axis] % side + step, j = i + step * stride[axis];
        if (place >= 0 && place < side) add_flux(cells[i], cells[j], axis, row[i], row[j]);
      }
    }
    for (const auto &[j, block] : row) {
      system.column.push_back(j);
      system.values.insert(system.values.end(), block.begin(), block.end());
    }
    system.start.push_back(static_cast<int>(system.column.size()));
  }
  return system;
}

}  // namespace bench
