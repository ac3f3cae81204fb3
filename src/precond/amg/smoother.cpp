#include "precond/amg/smoother.hpp"

#include <algorithm>
#include <cmath>

#include "precond/ilu/policy.hpp"

namespace gpupc {
namespace {

// The damped M A has about this spectral radius, if it needs damping. At 2 the steps stop converging.
constexpr double damped_radius = 1.5;
// A few rows may come nearer, as that costs only an iteration. Four sealed cells in two colours have exactly 2.
constexpr double damped_local_radius = 1.8;

std::string name_of(const IluParameters &parameters) {
  const auto *isai = std::get_if<IsaiSolve>(&parameters.solve);
  std::string name = isai ? "isai" : "ilu";
  if (parameters.factorizer.updated == UpdatedEntries::diagonal) name += ", DILU";
  if (isai && isai->power > 1) name += concat(", power ", isai->power);
  if (isai && isai->steps > 0) name += concat(", ", isai->steps, " relaxations");
  return concat(name, ", ", parameters.factorizer.ordering.name());
}

}  // namespace

double damping_for(const SpectralRadius &radius) {
  return 1 / std::max({1.0, radius.overall / damped_radius, radius.local / damped_local_radius});
}

std::optional<Failure> Smoother::finish(const std::optional<Failure> &failure, const std::string &name) {
  name_ = name;
  damping_ = 1;
  return failure;
}

std::optional<Failure> Smoother::set_up_isai(const Probe &probe, const AutomaticIluParameters &parameters) {
  AutomaticIlu &isai = configure_as<AutomaticIlu>(m_, probe.matrix().device(), parameters);
  const std::optional<Failure> failure = isai.set_up(probe);
  return finish(failure, name_of(isai.current()->ilu.parameters()));
}

std::optional<Failure> Smoother::set_up_gpuisai(const Matrix &a, const Configure &configure) {
  configure(m_, a.device());
  return finish(m_->set_up(a), "gpuisai");
}

std::optional<Failure> Smoother::set_up_ilu(const Matrix &a, const IluParameters &parameters) {
  return finish(configure_as<Ilu>(m_, a.device(), parameters).set_up(a), name_of(parameters));
}

std::optional<Failure> Smoother::set_up_jacobi(const OverlappedMatrix &a, const JacobiParameters &parameters) {
  return finish(configure_as<Jacobi>(m_, a.square.device(), parameters).set_up(a.square, a.own_nodes()), "jacobi");
}

void Smoother::forget_choices() const {
  if (m_) m_->forget_choices();
}

bool Smoother::find_damping(Operator &a, const PowerMethod &power_method) {
  const SpectralRadius radius = power_method.spectral_radius(*m_, a, mode_);
  damping_ = damping_for(radius);
  return std::isfinite(radius.overall);
}

}  // namespace gpupc
