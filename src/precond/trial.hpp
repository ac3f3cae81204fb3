#pragma once
#include "precond/probe.hpp"

namespace gpupc {

// A solution that is known: random signs, to which `smooth` adds a constant. Only coarse levels resolve that part.
enum class KnownSolution { rough, smooth };

// Of the preconditioner. On the left, as by default in PETSc, GMRES reports the preconditioned residual, and on the
// right the true one.
enum class Side { left, right };

// Each figure starts at 1, and is infinite if the iteration has overflowed.
struct TrialResult {
  int iterations = 0;
  double reported = 1;  // the residual on which a solve stops
  // The largest of the true residual, the error's root mean square, and a tenth of the error's largest entry.
  double error = 1;
  double true_residual = 1;

  // How many times as long as it was it would have to be, at its rate, to report this residual. At least 1.
  double length_for(double tolerance) const;
  std::string describe() const;
};

// Solves the probe's system for a known solution, by GMRES. Like a user's solve, on the left it ends early with a large
// error under a preconditioner that loses a mode, or inflates one. All of it is collective.
class Trial {
 public:
  Trial(const Probe &probe, Operator &preconditioner, KnownSolution solution, Side side = Side::left);

  // Goes on until the reported residual is within the tolerance, or it has taken so many iterations in all.
  void iterate(double tolerance, double most_iterations);
  // The same, but it also ends once the error is this small. It looks at the error every few iterations.
  TrialResult reduce_error(double error, double tolerance, double most_iterations);
  TrialResult result() const;
  // The same without the part of the error that A takes to the level of rounding. To find that part, the iteration goes
  // on, for at most so many more iterations.
  TrialResult result_beside_null_space(int most_iterations);

 private:
  struct GivensRotation {
    Complex cosine;
    double sine;

    void apply(Complex &upper, Complex &lower) const {
      const Complex old_upper = upper;
      upper = std::conj(cosine) * upper + sine * lower;
      lower = cosine * lower - sine * old_upper;
    }
  };

  Ranks &ranks() const { return probe_.overlapped().ranks(); }
  double norm(const Vector &x) const;
  double true_residual(const Vector &error) const;
  TrialResult result_for(const Vector &error) const;
  Vector error() const;
  Vector spare_vector();
  void add_to_basis(const Vector &direction, double length);
  void restart(const Vector &error);
  std::vector<Complex> orthogonalize(const Vector &w) const;
  bool step();

  const Probe &probe_;
  Operator &preconditioner_;
  Side side_;
  double first_error_ = 0, first_residual_ = 0, first_reported_ = 0;
  int iterations_ = 0;
  double reported_ = 0;
  std::size_t longest_basis_;

  // The cycle since the last restart. The rotations have made its Hessenberg matrix the triangle.
  Vector error_at_start_;
  WorkVector between_;  // M and A, on the right
  std::vector<Vector> basis_, spare_;
  std::vector<std::vector<Complex>> triangle_;  // by columns
  std::vector<GivensRotation> rotations_;
  std::vector<Complex> rotated_residual_;
};

}  // namespace gpupc
