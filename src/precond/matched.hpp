#pragma once
#include "precond/chooser.hpp"
#include "precond/rearranged.hpp"

namespace gpupc {

struct MatchedParameters {
  enum class When { after_failure, if_better, always };
  When when = When::always;
  double most_ratio = 1;  // of a row's entries to its diagonal one, up to which none is needed
  bool reads_upper_triangle = false;
  bool accepts_singular_pattern = false;  // if the preconditioner inside can be made for the matrix as it is
  Usage usage;
  // Gives a column for each scalar row, once for a pattern, in the place of the maximum-product matching.
  std::function<Indices()> custom_columns = {};
  Configure as_given = {}, rearranged = {};  // the latter's matrix has scalars and no symmetry
};

// A one-level preconditioner, with a matching where that gains something. matched.cpp says where.
class Matched final : public Chooser {
 public:
  using Chooser::Chooser;

  // For the next set-up.
  void set_parameters(const MatchedParameters &parameters);
  std::optional<Failure> set_up(const Matrix &a) override;
  void describe(Report &report) const override;
  Preconditioner *chosen() const override { return rearranged_ ? rearranged_.get() : as_given_.get(); }

 private:
  Matrix in_full(const Matrix &a) const;
  std::optional<Failure> find_rearrangement(const Matrix &a);
  Candidate build(const Matrix &a, const Recipe &recipe);
  std::optional<Failure> take_matching(Search &search, const Matrix &a);
  std::optional<Failure> take_the_better(Search &search, const Matrix &a);
  bool is_weak(const Matrix &a) const;

  MatchedParameters parameters_;
  std::unique_ptr<Preconditioner> as_given_;
  std::unique_ptr<Rearranged> rearranged_;
  bool was_weak_ = false;  // the diagonal of the matrix that the choice was made for
};

}  // namespace gpupc
