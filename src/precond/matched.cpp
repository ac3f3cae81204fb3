// Asked for, a matching is always made. Unasked, the matrix is first taken as it is. If that fails, the matched one is
// taken; and if its diagonal is weak, a Search compares the two.
#include "precond/matched.hpp"

#include "linalg/matrix_product.hpp"
#include "linalg/nonfinite.hpp"
#include "linalg/symmetry.hpp"

namespace gpupc {
namespace {

Goal goal_for(const Usage &usage) {
  Goal goal{KnownSolution::rough, usage.tests_true_residual() ? Side::right : Side::left};
  goal.tolerance = 1e-6;                                         // a little beyond PETSc's default
  goal.harmless_error = usage.tests_true_residual() ? 1 : 1e-2;  // a weak diagonal leaves a large error in any case
  goal.ideal_iterations = 5;                                     // as with nearly complete factors
  goal.set_up_iterations = 100;                                  // a matching is found on the host
  goal.most_work_ratio = 2;                                      // for the loss of the blocks
  return goal;
}

// The matrix as it is keeps its blocks and its symmetry.
constexpr double matching_handicap = 1.3;

// A matching makes each diagonal entry the largest of its row. New values may leave it so much smaller than another.
constexpr double most_ratio_when_matched = 10;

bool lacks_diagonal(const Matrix &a) { return a.pattern->fingerprint().first_row_without_diagonal.has_value(); }

}  // namespace

void Matched::set_parameters(const MatchedParameters &parameters) {
  const auto key_of = [](const MatchedParameters &own) {
    return std::make_tuple(own.when, own.most_ratio, own.reads_upper_triangle, own.accepts_singular_pattern,
                           own.usage.expected_solves, static_cast<bool>(own.custom_columns));
  };
  if (key_of(parameters) != key_of(parameters_)) choice_.made_for = {};
  parameters_ = parameters;
}

Matrix Matched::in_full(const Matrix &a) const {
  const Matrix as_read = parameters_.reads_upper_triangle ? from_upper_triangle(a) : a;
  return as_read.stored == Symmetry::general ? a : copy_on(a.pattern->symmetrized_upper(), as_read);
}

std::optional<Failure> Matched::set_up_as_given(const Matrix &a) {
  parameters_.as_given(as_given_, device_);
  chosen_ = as_given_.get();
  return chosen_->set_up(a);
}

std::optional<Failure> Matched::set_up_rearranged(const Matrix &a) {
  rearranged_->configure(parameters_.rearranged);
  return rearranged_->set_up(in_full(a));
}

// It leaves none if no column has to leave its block.
std::optional<Failure> Matched::find_rearrangement(const Matrix &a) {
  const Matrix full = in_full(a);
  const std::vector<double> ones(a.shape().rows, 1);
  auto found = parameters_.custom_columns ? Matching{parameters_.custom_columns(), ones, ones} : match_scalars(full);
  if (const auto *unmatched = std::get_if<UnmatchedRow>(&found)) {
    using Kind = Failure::Kind;
    return Failure{lacks_diagonal(a) ? Kind::singular_pattern : Kind::singular_nonzeros, unmatched->row};
  }
  Rearrangement rearrangement(full, std::get<Matching>(std::move(found)));
  if (rearrangement.leaves_the_blocks()) rearranged_.emplace(device_, std::move(rearrangement));
  if (!rearranged_) choice_.reasons.add_line("no column has to leave its block, so the matrix is taken as it is");
  return std::nullopt;
}

bool Matched::builds_old_choice(const Matrix &a) {
  if (!choice_.reopen(a) || choice_.would_search_further(parameters_.usage)) return false;
  if (!rearranged_) return (was_weak_ || !calls_for_comparison(a)) && !set_up_as_given(a);
  const bool has_become_weak = !parameters_.custom_columns &&
                               has_weak_diagonal(rearranged_->rearrangement().of(in_full(a)), most_ratio_when_matched);
  return !has_become_weak && !set_up_rearranged(a);
}

bool Matched::calls_for_comparison(const Matrix &a) const {
  return parameters_.when != MatchedParameters::When::after_failure && has_weak_diagonal(a, parameters_.most_ratio);
}

std::optional<Failure> Matched::choose(const Matrix &a) {
  choice_ = {};
  chosen_ = as_given_.get();
  rearranged_.reset();
  was_weak_ = calls_for_comparison(a);
  std::optional<Failure> as_given;
  if (parameters_.when != MatchedParameters::When::always) {
    as_given = set_up_as_given(a);
    if (!as_given) return was_weak_ ? take_the_better(a) : std::nullopt;
  }
  if (const std::optional<int> row = find_nonfinite_row(a)) return Failure{Failure::Kind::nonfinite_entry, *row};
  if (const std::optional<Failure> singular = find_rearrangement(a)) return singular;
  if (!rearranged_) return as_given ? as_given : set_up_as_given(a);
  if (as_given) choice_.reasons.add_line("a matching is needed, as without it: ", as_given->message());
  chosen_ = &*rearranged_;
  as_given_.reset();
  return set_up_rearranged(a);
}

std::optional<Failure> Matched::take_the_better(const Matrix &a) {
  const Probe probe(a);
  std::optional<Failure> singular;
  const auto build = [&](const Recipe &recipe) -> Candidate {
    if (!recipe.has(Recipe::matching)) return {"the weak diagonal as it is", as_given_.get()};
    singular = find_rearrangement(a);
    if (!rearranged_) return {concat(Recipe::matching)};
    return {concat(Recipe::matching), &*rearranged_, set_up_rearranged(a), matching_handicap};
  };
  Search search(probe, goal_for(parameters_.usage), parameters_.usage, build, choice_);
  search.consider({});
  // Without a whole diagonal, only the matching can tell whether the pattern is singular.
  if (lacks_diagonal(a) || !search.is_trusted() || search.is_worth_another()) search.consider({{Recipe::matching}});
  if (singular) choice_.reasons.add_line("passed over: a matching. ", singular->message());
  search.finish();
  if (choice_.recipe.has(Recipe::matching)) {
    chosen_ = &*rearranged_;
    as_given_.reset();
  } else {
    rearranged_.reset();
  }
  return singular && singular->is_in_the_pattern() && !parameters_.accepts_singular_pattern ? singular : std::nullopt;
}

std::optional<Failure> Matched::set_up(const Matrix &a) {
  if (builds_old_choice(a)) {
    ++choice_.set_ups_since;
  } else if (const std::optional<Failure> failure = choose(a)) {
    return failure;
  }
  choice_.close(a);
  return std::nullopt;
}

void Matched::describe(Report &report) const {
  report.add_lines(choice_.reasons);
  report.add_figure("moved_columns", 0);
  if (chosen_) chosen_->describe(report);
}

}  // namespace gpupc
