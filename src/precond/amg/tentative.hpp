#pragma once
#include "device/status.hpp"
#include "linalg/parallel/overlap.hpp"

namespace gpupc {

// The prolongator T before its smoothing: in all coupled rows that have an aggregate, T coarse_modes = the modes.
struct Tentative {
  Matrix matrix;
  Vector coarse_modes;
};

// `modes` has a right-hand side for each vector of the near null space. If it is empty, they are the constants in each
// unknown of a block; then T has identity blocks, and the coarse modes are empty too. `coupled` is a StrengthGraph's.
Tentative tentative_prolongator(const Matrix &a, const SharedPattern &aggregates, const Buffer<int> &coupled,
                                const Vector &modes);

// What mend_diagonal needs: two scalars for each column of T, by aggregate. The finest level has no `fine_energies`.
Vector measure_columns(const Matrix &tentative, const Matrix &fine, const Vector &fine_energies);
// Gives an equation to each coarse unknown that has none: small aggregates cannot tell all modes apart, and one
// aggregate may hold a whole floating body, which `repairs` counts. The measures are those of the own rows. Returns
// their diagonal energies.
Vector mend_diagonal(const Matrix &tentative, const Vector &measures, const OverlappedMatrix &coarse,
                     const DeviceStatus &repairs);

}  // namespace gpupc
