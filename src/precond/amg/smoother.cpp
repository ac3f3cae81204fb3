#include "precond/amg/smoother.hpp"

#include <cmath>

#include "precond/ilu/policy.hpp"

namespace gpupc {
namespace {

// The damped M A has about this spectral radius, if it needs damping. At 2 the steps stop converging.
constexpr double damped_radius = 1.5;

std::string name_of(const IluParameters &parameters) {
  const auto *isai = std::get_if<IsaiSolve>(&parameters.solve);
  std::string name = isai ? "isai" : "ilu";
  if (isai && isai->power > 1) name += concat(", power ", isai->power);
  if (isai && isai->steps > 0) name += concat(", ", isai->steps, " relaxations");
  return concat(name, ", ", parameters.factorizer.ordering.name());
}

}  // namespace

double damping_for(double spectral_radius) {
  return spectral_radius > damped_radius ? damped_radius / spectral_radius : 1;
}

std::optional<Failure> Smoother::finish(const std::optional<Failure> &failure, const std::string &name) {
  name_ = name;
  damping_ = 1;
  return failure;
}

std::optional<Failure> Smoother::set_up_gpuisai(const Probe &probe, const AutomaticIluParameters &parameters) {
  AutomaticIlu &isai = configure_as<AutomaticIlu>(m_, probe.matrix().device(), parameters);
  const std::optional<Failure> failure = isai.set_up(probe);
  return finish(failure, name_of(isai.chosen_parameters()));
}

std::optional<Failure> Smoother::set_up_ilu(const Matrix &a, const IluParameters &parameters) {
  return finish(configure_as<Ilu>(m_, a.device(), parameters).set_up(a), name_of(parameters));
}

std::optional<Failure> Smoother::set_up_jacobi(const OverlappedMatrix &a, const JacobiParameters &parameters) {
  return finish(configure_as<Jacobi>(m_, a.square.device(), parameters).set_up(a.square, a.own_nodes()), "jacobi");
}

bool Smoother::find_damping(Operator &a, const PowerMethod &power_method) {
  const double radius = power_method.spectral_radius(*m_, a);
  damping_ = damping_for(radius);
  return std::isfinite(radius);
}

}  // namespace gpupc
