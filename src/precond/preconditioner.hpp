#pragma once
#include <functional>
#include <optional>

#include "base/deferred_errors.hpp"
#include "linalg/operator.hpp"
#include "linalg/parallel/distributed_matrix.hpp"
#include "precond/depth.hpp"
#include "precond/failure.hpp"
#include "precond/report.hpp"
#include "precond/usage.hpp"

namespace gpupc {

// The whole preconditioner is its right half after its left half.
enum class Half { left, right };

// An operator that stands for the inverse of a square matrix.
class Preconditioner : public Operator {
 public:
  // Repeats pattern work only if the pattern's pointer is new. It renews all numbers, but keeps what it chose from
  // earlier values if that can still be built. After a failure or an exception it must be set up again before it is
  // applied.
  virtual std::optional<Failure> set_up(const Matrix &a) = 0;
  // Makes the next set-up choose anew.
  virtual void forget_choices() {}
  // A set-up that renews at least so much. Only a method whose levels span the ranks takes a matrix with a halo.
  virtual std::optional<Failure> refresh(const DistributedMatrix &a, Depth depth) {
    if (depth == Depth::all) forget_choices();
    return set_up(a.diagonal);
  }
  // What the last set-up renewed. Empty for a method that chooses nothing from the values.
  virtual std::optional<Depth> renewed() const { return std::nullopt; }
  // Frees what only a refresh to Depth::galerkin needs.
  virtual void drop_spare_transfers() {}
  // Of the last set-up.
  virtual void describe(Report &report) const = 0;
  // Of the last set-up, which must have succeeded.
  virtual Precision stored_precision() const = 0;
  // Whether a set-up for the same values would try more candidates than the last did.
  virtual bool would_search_further(const Usage &) const { return false; }
  // Whether a measurement has shown that an application makes some errors larger, as unstable factors do.
  virtual bool magnifies_errors() const { return false; }

  void apply_half(Half half, const Vector &x, const Vector &y) {
    require_fitting(x, y, Transpose::no);
    attempt([&] { do_apply_half(half, x, y); });
  }

 private:
  virtual void do_apply_half(Half half, const Vector &x, const Vector &y) = 0;
};

// Gives a preconditioner its parameters for the next set-up. It makes one if `held` is null or of another class.
using Configure = std::function<void(std::unique_ptr<Preconditioner> &held, const Device &)>;

// Makes `held` a Concrete unless it is one, and gives it the parameters for its next set-up.
template <class Concrete, class Parameters>
Concrete &configure_as(std::unique_ptr<Preconditioner> &held, const Device &device, const Parameters &parameters) {
  if (!dynamic_cast<Concrete *>(held.get())) held = std::make_unique<Concrete>(device);
  auto &concrete = static_cast<Concrete &>(*held);
  concrete.set_parameters(parameters);
  return concrete;
}

inline Report report_of(const Preconditioner &preconditioner) {
  Report report;
  preconditioner.describe(report);
  return report;
}

// Reports what pack_within_range decided.
inline void describe_storage(Precision wanted, Precision stored, Report &report) {
  report.add_figure("single_precision", stored == Precision::fp32);
  if (stored != wanted) report.add_line("stored in double precision, as the values need it");
}

inline const char *name_of(Precision precision) { return precision == Precision::fp32 ? "single" : "double"; }

}  // namespace gpupc
