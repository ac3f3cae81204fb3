#include "hard_systems.hpp"

#include <array>
#include <cmath>
#include <functional>

namespace {

HardSystem with_solution(Random &random, Entries a) {
  Values solution = random.values(a.size);
  for (PetscScalar &value : solution) value += 1;
  return {std::move(a), std::move(solution)};
}

// Of the face between a cell and the one before it along an axis.
struct Face {
  double diffusion;
  double flow = 0;  // towards the higher numbers
};

// Finite volumes on a box with fixed values around it. face(axis, place along it) describes each face.
Entries box_entries(std::array<int, 3> cells, const std::function<Face(int, int)> &face) {
  Entries a{cells[0] * cells[1] * cells[2], 1, {}};
  for (int i = 0; i < a.size; ++i) {
    for (int axis = 0, stride = 1; axis < 3; stride *= cells[axis++]) {
      if (cells[axis] == 1) continue;
      const int place = i / stride % cells[axis];
      const Face before = face(axis, place), after = face(axis, place + 1);
      a.at[{i, i}] += before.diffusion + before.flow + after.diffusion;
      if (place > 0) a.at[{i, i - stride}] = -before.diffusion - before.flow;
      if (place + 1 < cells[axis]) a.at[{i, i + stride}] = -after.diffusion;
    }
  }
  return a;
}

}  // namespace

HardSystem tied_system(Random &random, int side) {
  Entries a = grid_entries(side);
  const int ties = 1 + random.below(side - 1), first = side * random.below(side / 2), second = first + 2 * side;
  const double diagonal = random.below(4) == 0 ? 0 : -random.between_powers_of_ten(-10, -3);
  for (int tie = 0; tie < ties; ++tie) {
    const int multiplier = a.size++;
    a.at[{multiplier, first + tie}] = a.at[{first + tie, multiplier}] = 1;
    a.at[{multiplier, second + tie}] = a.at[{second + tie, multiplier}] = -1;
    a.at[{multiplier, multiplier}] = diagonal;
  }
  return with_solution(random, a);
}

HardSystem tied_system_with_diagonal(Random &random, int side, double diagonal) {
  HardSystem system = tied_system(random, side);
  for (int row = side * side; row < system.a.size; ++row) system.a.at[{row, row}] = diagonal;
  return system;
}

HardSystem penalty_system(Random &random, int side) {
  Entries a{2 * side * side, 2, {}};
  for (const auto &[place, value] : grid_entries(side).at) {
    constexpr std::array<double, 4> material{2, 0.5, 0.5, 1};
    for (int e = 0; e < 4; ++e) a.at[{2 * place.first + e % 2, 2 * place.second + e / 2}] = material[e] * value;
  }
  HardSystem system = with_solution(random, a);
  system.storage = random.below(2) ? MATAIJ : MATBAIJ;
  const double penalty = random.between_powers_of_ten(5, 10), first_angle = 0.8 + random.real() / 2;
  for (int node = 0; node < side; ++node) {
    const double angle = first_angle + 0.2 * node / side;
    const std::array<double, 2> normal{std::cos(angle), std::sin(angle)};
    for (int e = 0; e < 4; ++e)
      system.a.at[{2 * node + e % 2, 2 * node + e / 2}] += penalty * normal[e % 2] * normal[e / 2];
    system.solution[2 * node] = -normal[1];
    system.solution[2 * node + 1] = normal[0];
  }
  return system;
}

HardSystem transport_system(Random &random, int side) {
  const double diffusion = random.between_powers_of_ten(-4, -1);
  const std::array<double, 3> flow{1, 1 + random.real() / 2, 1 + random.real() / 2};
  const std::array<int, 3> cells =
      random.below(2) ? std::array{2 * side, 2 * side, 1} : std::array{side, side, side / 2};
  return with_solution(random, box_entries(cells, [&](int axis, int) { return Face{diffusion, flow[axis]}; }));
}

HardSystem thin_system(Random &random, int side) {
  const double coupling = random.between_powers_of_ten(2, 5);
  const int strong_axis = random.below(3), layers = random.below(2) ? side : side / 2;
  std::array<int, 3> cells{side / 2, side / 2, side / 2};
  cells[strong_axis] = side;
  return with_solution(random, box_entries(cells, [&](int axis, int place) {
                         return Face{axis == strong_axis && place > 0 && place < layers ? coupling : 1};
                       }));
}

HardSystem wave_system(Random &random, int side) {
  const double courant = 2 + random.real(), cross_coupling = random.between_powers_of_ten(-3, -1);
  Entries a{2 * side * side, 2, {}};
  for (const auto &[place, value] : grid_entries(side).at) {
    const auto [i, j] = place;
    const double derivative = std::abs(i - j) == 1 ? courant * (j - i) : 0;
    a.at[{2 * i, 2 * j}] = a.at[{2 * i + 1, 2 * j + 1}] = (i == j ? 1.0 : 0.0) + cross_coupling * value;
    a.at[{2 * i, 2 * j + 1}] = a.at[{2 * i + 1, 2 * j}] = derivative;
  }
  HardSystem system = with_solution(random, a);
  system.storage = MATBAIJ;
  return system;
}

HardSystem plate_system(Random &random, int side) {
  const double anisotropy = random.between_powers_of_ten(0, 0.5);
  const Entries diffusion =
      box_entries({side, side, 1}, [&](int axis, int) { return Face{axis == 0 ? anisotropy : 1}; });
  return with_solution(random, diffusion * diffusion);
}

HardSystem gram_system(Random &random, int side) {
  Entries a{side * side, 1, {}};
  const double mass = random.between_powers_of_ten(-3, -2);
  for (int i = 0; i < a.size; ++i) {
    a.at[{i, i}] += mass;
    const std::array<int, 3> places{i, (i + 1) % a.size, (i + side) % a.size};
    std::array<double, 3> row{};
    for (double &entry : row) entry = (random.below(2) ? 1 : -1) * (1 + random.real() / 2);
    for (int e = 0; e < 9; ++e) a.at[{places[e / 3], places[e % 3]}] += row[e / 3] * row[e % 3];
  }
  return with_solution(random, a);
}

HardSystem stokes_system(Random &random, int side, double stabilization) {
  const double spacing = 1.0 / side;
  Entries a{3 * side * side, 3, {}};
  for (const auto &[place, value] : grid_entries(side).at) {
    const auto [i, j] = place;
    a.at[{3 * i, 3 * j}] = a.at[{3 * i + 1, 3 * j + 1}] = value;
    a.at[{3 * i + 2, 3 * j + 2}] = -stabilization * spacing * spacing * value;
    if (i == j) continue;
    const int velocity = std::abs(i - j) == 1 ? 0 : 1;
    a.at[{3 * i + 2, 3 * j + velocity}] = a.at[{3 * j + velocity, 3 * i + 2}] = (j > i ? spacing : -spacing) / 2;
  }
  return with_solution(random, a);
}
