#pragma once
#include <functional>

#include "precond/rearrangement.hpp"
#include "precond/search.hpp"

namespace gpupc {

// The matrix that the preconditioner inside is for. A rearranged one has scalars and no symmetry.
enum class Arrangement { as_given, rearranged };

struct MatchedParameters {
  enum class When { after_failure, if_better, always };
  When when = When::always;
  double most_ratio = 1;  // of a row's entries to its diagonal one, up to which none is needed
  bool reads_upper_triangle = false;
  bool accepts_singular_pattern = false;  // if the preconditioner inside can be made for the matrix as it is
  Usage usage;
  // Gives a column for each scalar row, once for a pattern, in the place of the maximum-product matching.
  std::function<Indices()> custom_columns = {};
  // Makes the preconditioner inside if it is null, and gives it its parameters.
  std::function<void(std::unique_ptr<Preconditioner> &, Arrangement)> configure = {};
};

// A one-level preconditioner M of the matrix B = R A C Q, which has a large diagonal, as the preconditioner C Q M R of
// A. Where a matching gains nothing, M is that of A itself.
class Matched final : public Preconditioner {
 public:
  explicit Matched(Device device) : device_(std::move(device)) {}

  // For the next set-up.
  void set_parameters(const MatchedParameters &parameters);
  std::optional<Failure> set_up(const Matrix &a) override;
  void forget_choices() override;
  std::optional<Depth> renewed() const override;

  void describe(Report &report) const override;
  Shape shape() const override { return inner_ ? inner_->shape() : Shape(); }
  Cost cost() const override;
  Precision stored_precision() const override { return inner_->stored_precision(); }
  bool would_search_further(const Usage &usage) const override;
  Preconditioner &inner() const { return *inner_; }
  // Null unless the preconditioner inside is that of B.
  const Rearrangement *rearrangement() const;

 private:
  Matrix in_full(const Matrix &a) const;
  std::optional<Failure> set_up_inner(Arrangement arrangement, const Matrix &a);
  std::optional<Failure> set_up_rearranged(const Matrix &a);
  std::optional<Failure> find_rearrangement(const Matrix &a);
  bool builds_old_choice(const Matrix &a);
  bool calls_for_comparison(const Matrix &a) const;
  std::optional<Failure> choose(const Matrix &a);
  std::optional<Failure> mend(const Failure &as_given, const Matrix &a);
  std::optional<Failure> take_the_better(const Matrix &a);

  void do_apply(const Vector &x, const Vector &y, Transpose transpose) override;
  void do_apply_add(const Vector &base, double scale, const Vector &x, const Vector &y, Transpose transpose) override;
  void do_apply_half(Half half, const Vector &x, const Vector &y) override;

  Device device_;
  MatchedParameters parameters_;
  std::unique_ptr<Preconditioner> inner_;
  std::optional<Rearrangement> rearrangement_;
  WorkVector input_, output_;
  Field field_ = Field::real;
  bool was_weak_ = false;  // the diagonal of the matrix that the choice was made for
  Choice choice_;
};

}  // namespace gpupc
