#pragma once
#include "precond/amg/parameters.hpp"
#include "precond/jacobi.hpp"
#include "precond/probe.hpp"

namespace gpupc {

// Factors that need more damping than this are unstable, and Jacobi smooths better.
constexpr double least_useful_damping = 0.5;

// The factor that makes steps with M converge, with a margin for the estimate of the spectral radius of M A.
double damping_for(const SpectralRadius &radius);

// Steps x += damping M (b - A x), where M is a one-level preconditioner of this rank's diagonal block.
class Smoother {
 public:
  // Each of these sets M up. It has no damping then.
  std::optional<Failure> set_up_isai(const Probe &probe, const AutomaticIluParameters &parameters);
  std::optional<Failure> set_up_gpuisai(const Matrix &a, const Configure &configure);
  std::optional<Failure> set_up_ilu(const Matrix &a, const IluParameters &parameters);
  std::optional<Failure> set_up_jacobi(const OverlappedMatrix &a, const JacobiParameters &parameters);
  // Makes the next set-up choose anew.
  void forget_choices() const;
  // Makes the next search for the damping start from nothing, and not from the last mode.
  void forget_damping() { mode_ = {}; }
  // Returns false if M A is not finite. Collective.
  bool find_damping(Operator &a, const PowerMethod &power_method);

  // x += damping M residual. An empty `old_x` is zero.
  void step(const Vector &old_x, const Vector &residual, const Vector &x, Transpose transpose) const {
    m_->apply_add(old_x, damping_, residual, x, transpose);
  }

  Shape shape() const { return m_ ? m_->shape() : Shape(); }
  Preconditioner &preconditioner() const { return *m_; }
  double damping() const { return damping_; }
  const std::string &name() const { return name_; }

 private:
  std::optional<Failure> finish(const std::optional<Failure> &failure, const std::string &name);

  std::unique_ptr<Preconditioner> m_;
  std::string name_;
  double damping_ = 1;
  Vector mode_;  // of M A, with about the largest eigenvalue
};

}  // namespace gpupc
