#include "weak_systems.hpp"

#include <array>
#include <cmath>
#include <functional>

namespace {

void for_each_face(int cells, int width, const std::function<void(int, int)> &visit) {
  for (int i = 0; i < cells; ++i) {
    if (i % width + 1 < width) visit(i, i + 1);
    if (i + width < cells) visit(i, i + width);
  }
}

double harmonic_mean(double first, double second) {
  return first + second > 0 ? 2 * first * second / (first + second) : 0;
}

// Half of the systems have a uniform source, and the others a smooth solution with some noise.
WeakSystem with_right_side(Random &random, Entries a) {
  Values b(a.size, 1);
  if (random.below(2)) {
    for (int i = 0; i < a.size; ++i) b[i] = 1 + std::sin(6.0 * i / a.size) + 0.1 * random.real();
    b = a.times(b);
  }
  return {std::move(a), std::move(b)};
}

Entries earthed_in_first_row(Entries a, int width, double conductance) {
  for (int i = 0; i < width; ++i) a.at[{i, i}] += conductance;
  return a;
}

// Of a unit square with a Poisson ratio of 0.3, between displacement i of corner m and displacement j of corner n.
double plane_stiffness(int m, int i, int n, int j) {
  constexpr double shear = 1 / 2.6, dilation = 0.3 / 0.91;
  const auto sign = [](int corner, int axis) { return corner >> axis & 1 ? 1 : -1; };
  // The integral of the derivative of m along p times that of n along q.
  const auto integral = [&](int p, int q) {
    const double across = p != q ? 0.25 : sign(m, 1 - p) == sign(n, 1 - p) ? 1.0 / 3 : 1.0 / 6;
    return sign(m, p) * sign(n, q) * across;
  };
  return dilation * integral(i, j) + shear * (integral(j, i) + (i == j ? integral(0, 0) + integral(1, 1) : 0));
}

}  // namespace

Entries cell_entries(const std::vector<double> &conductivity, int width) {
  Entries a{static_cast<int>(conductivity.size()), 1, {}};
  for_each_face(a.size, width, [&](int i, int j) {
    const double transmissibility = harmonic_mean(conductivity[i], conductivity[j]);
    a.at[{i, j}] = a.at[{j, i}] = -transmissibility;
    a.at[{i, i}] += transmissibility;
    a.at[{j, j}] += transmissibility;
  });
  return a;
}

WeakSystem inclusions(Random &random) {
  const int side = 24 + random.below(24);
  const double contrast = random.between_powers_of_ten(6, 12);
  std::vector<double> conductivity(std::size_t{1} * side * side, 1);
  for (int left = 1 + random.below(6); left > 0; --left) {
    const int width = 1 + random.below(8), height = 1 + random.below(8);
    const int corner = side * (2 + random.below(side - height - 2)) + random.below(side - width);
    for (int k = 0; k < width * height; ++k) conductivity[corner + k / width * side + k % width] = contrast;
  }
  return with_right_side(random, earthed_in_first_row(cell_entries(conductivity, side), side, 1));
}

WeakSystem layers(Random &random) {
  const int side = 24 + random.below(24);
  const double decades = 4 + random.below(9);
  std::vector<double> conductivity;
  while (conductivity.size() < std::size_t{1} * side * side) {
    conductivity.insert(conductivity.end(), std::size_t{1} * side * (1 + random.below(5)),
                        random.between_powers_of_ten(0, decades));
  }
  return with_right_side(random, earthed_in_first_row(cell_entries(conductivity, side), side, conductivity[0]));
}

WeakSystem weak_storage(Random &random) {
  const int side = 24 + random.below(24);
  std::vector<double> conductivity(std::size_t{1} * side * side);
  for (double &own : conductivity) own = random.between_powers_of_ten(-0.5, 0.5);
  const int losing_cells = random.below(2) ? side : side * side;
  const double loss = random.between_powers_of_ten(-11, -6);
  return with_right_side(random, earthed_in_first_row(cell_entries(conductivity, side), losing_cells, loss));
}

WeakSystem floating_parts(Random &random) {
  const int side = 24 + random.below(24), solid_percent = 15 + random.below(25);
  const double decades = random.below(3);
  std::vector<double> conductivity(std::size_t{1} * side * side);
  for (double &own : conductivity)
    own = random.below(100) < solid_percent ? 0 : random.between_powers_of_ten(0, decades);
  WeakSystem system{cell_entries(conductivity, side), {}};
  system.b = system.a.times(random.values(system.a.size));
  system.is_singular = true;
  return system;
}

WeakSystem long_strip(Random &random) {
  const int width = 1 + random.below(3), length = 1000 + random.below(5000 / width);
  return with_right_side(
      random,
      earthed_in_first_row(cell_entries(std::vector<double>(std::size_t{1} * width * length, 1), width), width, 1));
}

WeakSystem slender_beam(Random &random) {
  const int height = 2 + random.below(3), length = 100 + random.below(500);  // in nodes, without those at the wall
  WeakSystem system{{2 * height * length, 2, {}}, {}};
  for (int first = -height; first < height * (length - 1); ++first) {
    if ((first + height) % height == height - 1) continue;
    const std::array nodes{first, first + height, first + 1, first + height + 1};
    for (int e = 0; e < 64; ++e) {
      const int m = e % 4, n = e / 4 % 4, i = e / 16 % 2, j = e / 32;
      if (nodes[m] >= 0 && nodes[n] >= 0)
        system.a.at[{2 * nodes[m] + i, 2 * nodes[n] + j}] += plane_stiffness(m, i, n, j);
    }
  }
  for (int node = 0; node < height * length; ++node) {
    const int column = node / height;
    system.coordinates.insert(system.coordinates.end(), {column + 1.0, 1.0 * (node % height)});
    system.b.insert(system.b.end(), {0, -1});
  }
  return system;
}

WeakSystem closed_reservoir(Random &random) {
  const int side = 16 + random.below(14), cells = side * side;
  const double compressibility = random.between_powers_of_ten(-9, -5);
  std::vector<double> permeability(cells);
  for (double &own : permeability) own = random.between_powers_of_ten(-1, 1);
  const auto pressure = [&](int cell) { return -std::hypot(cell / side, cell % side) / side; };
  const auto saturation = [&](int cell, int phase) {
    const double water = 0.25 + 0.5 * std::exp(3 * pressure(cell));
    return phase == 0 ? water : 1 - water;
  };

  // A cell's unknowns are its pressure and its water saturation.
  WeakSystem system{{2 * cells, 2, {}}, Values(std::size_t{2} * cells)};
  auto &at = system.a.at;
  for (const int phase : {0, 1}) {
    const double slope = phase == 0 ? 1 : -1;
    for (int cell = 0; cell < cells; ++cell) {
      at[{2 * cell + phase, 2 * cell}] += compressibility * saturation(cell, phase);
      at[{2 * cell + phase, 2 * cell + 1}] += slope;
    }
    for_each_face(cells, side, [&](int upstream, int downstream) {
      const double transmissibility = harmonic_mean(permeability[upstream], permeability[downstream]);
      const double own = saturation(upstream, phase), drop = pressure(upstream) - pressure(downstream);
      for (const auto &[cell, outflow] : {std::pair{upstream, transmissibility}, {downstream, -transmissibility}}) {
        at[{2 * cell + phase, 2 * upstream}] += outflow * own * own;
        at[{2 * cell + phase, 2 * downstream}] -= outflow * own * own;
        at[{2 * cell + phase, 2 * upstream + 1}] += outflow * drop * 2 * own * slope;
        at[{2 * cell + phase, 2 * downstream + 1}] += 0;
      }
    });
  }
  system.b.front() = 1;
  system.b[2 * cells - 2] = -0.25;
  system.b[2 * cells - 1] = -0.75;
  system.is_symmetric = false;
  return system;
}
