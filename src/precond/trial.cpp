#include "precond/trial.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>

#include "base/error.hpp"
#include "base/phase.hpp"
#include "linalg/vector_operations.hpp"

namespace gpupc {
namespace {

// A fault in a few rows of a large matrix shows only in the largest entry. In a sound solve that is up to about this
// many times the root mean square.
constexpr double peak_ratio = 10;
// |A e| / |e| for a null vector e that was computed, where each row of |A| sums to 1.
constexpr double null_residual = 1e-14;
// The residual that GMRES reports drifts from the true one, so one cycle is asked for no more than this.
constexpr double most_gain_of_a_cycle = 1e-6;

// Restarts blur the differences between candidates, so GMRES keeps as many vectors as hold so many entries, within
// these bounds. It takes at most half of the memory that there is to spare.
constexpr std::size_t basis_entries = 20'000'000, least_restart = 30, most_restart = 100;

std::size_t restart_length(const OverlappedMatrix &a) {
  const std::size_t size = std::max(a.own_size(), 1), bytes = size * scalar_bytes(a.square.values.field());
  const std::size_t wanted = std::clamp(basis_entries / size, least_restart, most_restart);
  const std::size_t own = std::clamp<std::size_t>(a.square.device().bytes_to_spare() / 2 / bytes, 1, wanted);
  return static_cast<std::size_t>(a.ranks().min(static_cast<double>(own)));
}

double relative(double now, double first) {
  if (!std::isfinite(now) || !std::isfinite(first)) return HUGE_VAL;
  return first > 0 ? now / first : 0;
}

}  // namespace

double TrialResult::length_for(double tolerance) const {
  return reported > tolerance && reported < 1 ? std::log(tolerance) / std::log(reported) : 1;
}

std::string TrialResult::describe() const {
  return concat("a residual of ", std::setprecision(2), reported, " and an error of ", error, " in ", iterations,
                iterations == 1 ? " iteration" : " iterations");
}

Trial::Trial(const Probe &probe, Operator &preconditioner, KnownSolution solution, Side side)
    : probe_(probe), preconditioner_(preconditioner), side_(side) {
  const PhaseScope phase(Phase::probe);
  const Vector known = probe.signs();
  if (solution == KnownSolution::smooth) combine({Term{1, known}}, known, 1);
  first_error_ = norm(known);
  first_residual_ = true_residual(known);
  restart(known);
  first_reported_ = reported_;
  longest_basis_ = restart_length(probe.overlapped());
}

double Trial::norm(const Vector &x) const { return std::sqrt(ranks().sum(squared_norm(x))); }

double Trial::true_residual(const Vector &error) const {
  const Vector product = probe_.new_vector();
  probe_.multiply(error, product);
  return norm(product);
}

TrialResult Trial::result_for(const Vector &error) const {
  const double root_of_size = std::sqrt(static_cast<double>(probe_.overlapped().total_size()));
  const double by_peak = root_of_size * ranks().max(magnitudes(error).largest) / peak_ratio;
  const double residual = relative(true_residual(error), first_residual_);
  const double size = std::max({relative(norm(error), first_error_), relative(by_peak, first_error_), residual});
  return {iterations_, relative(reported_, first_reported_), size, residual};
}

Vector Trial::error() const {
  std::vector<Complex> weights = rotated_residual_;
  std::vector<Term> terms;
  for (std::size_t j = triangle_.size(); j-- > 0;) {
    weights[j] /= triangle_[j][j];
    for (std::size_t i = 0; i < j; ++i) weights[i] -= triangle_[j][i] * weights[j];
    terms.push_back({weights[j], basis_[j]});
  }
  Vector now = probe_.new_vector();
  combine({}, now);
  add_many(terms, now);
  if (side_ == Side::right) probe_.precondition(preconditioner_, now, now);
  combine({Term{1, error_at_start_}, Term{-1, now}}, now);
  return now;
}

Vector Trial::spare_vector() {
  if (spare_.empty()) return probe_.new_vector();
  Vector taken = spare_.back();
  spare_.pop_back();
  return taken;
}

void Trial::add_to_basis(const Vector &direction, double length) {
  if (std::isnormal(length)) combine({Term{1 / length, direction}}, direction);
  basis_.push_back(direction);
}

void Trial::restart(const Vector &error) {
  error_at_start_ = error;
  spare_.insert(spare_.end(), basis_.begin(), basis_.end());
  basis_.clear();
  triangle_.clear();
  rotations_.clear();
  const Vector residual = spare_vector();
  if (side_ == Side::left) {
    probe_.apply(preconditioner_, error, residual);
  } else {
    probe_.multiply(error, residual);
  }
  reported_ = norm(residual);
  rotated_residual_ = {reported_};
  add_to_basis(residual, reported_);
}

// Returns the components that it loses. As in PETSc by default, one pass of classical Gram-Schmidt must do.
std::vector<Complex> Trial::orthogonalize(const Vector &w) const {
  std::vector<Complex> components = ranks().sum(dot_many(w, basis_, Conjugate::yes));
  std::vector<Term> terms;
  for (std::size_t k = 0; k < basis_.size(); ++k) terms.push_back({-components[k], basis_[k]});
  add_many(terms, w);
  return components;
}

// Returns false if there is no way on.
bool Trial::step() {
  if (triangle_.size() == longest_basis_) restart(error());
  const Vector next = spare_vector();
  if (side_ == Side::left) {
    probe_.apply(preconditioner_, basis_.back(), next);
  } else {
    const Vector between = between_.like(probe_.matrix().device(), next);
    probe_.precondition(preconditioner_, basis_.back(), between);
    probe_.multiply(between, next);
  }
  std::vector<Complex> column = orthogonalize(next);
  const double length = norm(next);

  for (std::size_t k = 0; k < rotations_.size(); ++k) rotations_[k].apply(column[k], column[k + 1]);
  const double diagonal = std::hypot(std::abs(column.back()), length);
  if (!std::isfinite(diagonal)) reported_ = HUGE_VAL;
  if (!std::isnormal(diagonal)) return false;
  rotations_.push_back({column.back() / diagonal, length / diagonal});
  column.back() = diagonal;
  triangle_.push_back(std::move(column));
  rotated_residual_.emplace_back(0);
  rotations_.back().apply(rotated_residual_[triangle_.size() - 1], rotated_residual_.back());
  reported_ = std::abs(rotated_residual_.back());
  add_to_basis(next, length);
  ++iterations_;
  return true;
}

void Trial::iterate(double tolerance, double most_iterations) {
  const PhaseScope phase(Phase::probe);
  while (iterations_ < most_iterations && reported_ > tolerance * first_reported_ && step()) {
  }
}

TrialResult Trial::reduce_error(double error, double tolerance, double most_iterations) {
  constexpr int stride = 4;  // to form the error takes about as long as an iteration
  TrialResult now = result();
  while (now.error > error) {
    iterate(tolerance, std::min<double>(most_iterations, iterations_ + stride - iterations_ % stride));
    if (iterations_ == now.iterations) break;
    now = result();
  }
  return now;
}

TrialResult Trial::result() const {
  const PhaseScope phase(Phase::probe);
  return result_for(error());
}

TrialResult Trial::result_beside_null_space(int most_iterations) {
  TrialResult found = result();
  const PhaseScope phase(Phase::probe);
  const Vector at_stop = error();
  const int end = iterations_ + most_iterations;
  for (Vector now = error(); result_for(now).error > found.error / 2; now = error()) {
    const double excess = true_residual(now) / (null_residual * norm(now));
    if (excess <= 1) {
      combine({Term{1, at_stop}, Term{-1, now}}, at_stop);
      found.error = std::min(found.error, result_for(at_stop).error);
      break;
    }
    constexpr double margin = 3;
    const int before = iterations_;
    restart(now);
    iterate(relative(reported_, first_reported_) * std::max(most_gain_of_a_cycle, 1 / (margin * excess)), end);
    if (iterations_ == before) break;
  }
  return found;
}

}  // namespace gpupc
