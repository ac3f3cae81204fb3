// Asked for, a matching is always made. Unasked, the matrix is first taken as it is. If that fails, the matched one is
// taken; and if its diagonal is weak, a Search compares the two.
#include "precond/matched.hpp"

#include "linalg/matrix_product.hpp"
#include "linalg/nonfinite.hpp"
#include "linalg/symmetry.hpp"

namespace gpupc {
namespace {

Goal goal_for(const Usage &usage) {
  Goal goal{KnownSolution::rough, usage.tests_true_residual ? Side::right : Side::left};
  goal.tolerance = 1e-6;                                       // a little beyond PETSc's default
  goal.harmless_error = usage.tests_true_residual ? 1 : 1e-2;  // a weak diagonal leaves a large error in any case
  goal.ideal_iterations = 5;                                   // as with nearly complete factors
  goal.set_up_iterations = 100;                                // a matching is found on the host
  goal.most_work_ratio = 2;                                    // for the loss of the blocks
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

const Rearrangement *Matched::rearrangement() const {
  return rearrangement_ && rearrangement_->leaves_the_blocks() ? &*rearrangement_ : nullptr;
}

Matrix Matched::in_full(const Matrix &a) const {
  const Matrix as_read = parameters_.reads_upper_triangle ? from_upper_triangle(a) : a;
  return as_read.stored == Symmetry::general ? a : copy_on(a.pattern->symmetrized_upper(), as_read);
}

std::optional<Failure> Matched::set_up_inner(Arrangement arrangement, const Matrix &a) {
  parameters_.configure(inner_, arrangement);
  return inner_->set_up(a);
}

std::optional<Failure> Matched::set_up_rearranged(const Matrix &a) {
  return set_up_inner(Arrangement::rearranged, rearrangement_->of(in_full(a)));
}

std::optional<Failure> Matched::find_rearrangement(const Matrix &a) {
  rearrangement_.reset();
  const Matrix full = in_full(a);
  if (parameters_.custom_columns) {
    const std::vector<double> ones(a.shape().rows, 1);
    rearrangement_.emplace(full, Matching{parameters_.custom_columns(), ones, ones});
    return std::nullopt;
  }
  auto found = match_scalars(full);
  if (const auto *unmatched = std::get_if<UnmatchedRow>(&found)) {
    using Kind = Failure::Kind;
    return Failure{lacks_diagonal(a) ? Kind::singular_pattern : Kind::singular_nonzeros, unmatched->row};
  }
  rearrangement_.emplace(full, std::get<Matching>(std::move(found)));
  return std::nullopt;
}

bool Matched::builds_old_choice(const Matrix &a) {
  if (!choice_.reopen(a) || choice_.would_search_further(parameters_.usage)) return false;
  if (rearrangement()) {
    const Matrix rearranged = rearrangement_->of(in_full(a));
    if (!parameters_.custom_columns && has_weak_diagonal(rearranged, most_ratio_when_matched)) return false;
    return !set_up_inner(Arrangement::rearranged, rearranged);
  }
  return (was_weak_ || !calls_for_comparison(a)) && !set_up_inner(Arrangement::as_given, a);
}

bool Matched::calls_for_comparison(const Matrix &a) const {
  return parameters_.when != MatchedParameters::When::after_failure && has_weak_diagonal(a, parameters_.most_ratio);
}

std::optional<Failure> Matched::choose(const Matrix &a) {
  choice_ = {};
  rearrangement_.reset();
  was_weak_ = calls_for_comparison(a);
  if (parameters_.when == MatchedParameters::When::always) {
    if (const std::optional<int> row = find_nonfinite_row(a)) return Failure{Failure::Kind::nonfinite_entry, *row};
    if (const std::optional<Failure> failure = find_rearrangement(a)) return failure;
    return rearrangement() ? set_up_rearranged(a) : set_up_inner(Arrangement::as_given, a);
  }
  if (const std::optional<Failure> failure = set_up_inner(Arrangement::as_given, a)) return mend(*failure, a);
  return was_weak_ ? take_the_better(a) : std::nullopt;
}

std::optional<Failure> Matched::mend(const Failure &as_given, const Matrix &a) {
  if (const std::optional<int> row = find_nonfinite_row(a)) return Failure{Failure::Kind::nonfinite_entry, *row};
  if (const std::optional<Failure> singular = find_rearrangement(a)) return singular;
  if (!rearrangement()) return as_given;
  choice_.reasons.add_line("a matching is needed, as without it: ", as_given.message());
  return set_up_rearranged(a);
}

// The preconditioner inside is that of the matrix as it is.
std::optional<Failure> Matched::take_the_better(const Matrix &a) {
  const Probe probe(a);
  std::unique_ptr<Preconditioner> of_given = std::move(inner_);
  std::optional<Failure> singular;
  const auto build = [&](const Recipe &recipe) -> Candidate {
    if (!recipe.has(Recipe::matching)) return {"the weak diagonal as it is", of_given.get()};
    singular = find_rearrangement(a);
    if (!rearrangement()) return {concat(Recipe::matching)};
    return {concat(Recipe::matching), this, set_up_rearranged(a), matching_handicap};
  };
  Search search(probe, goal_for(parameters_.usage), parameters_.usage, build, choice_);
  search.consider({});
  // Without a whole diagonal, only the matching can tell whether the pattern is singular.
  if (lacks_diagonal(a) || !search.is_trusted() || search.is_worth_another()) search.consider({{Recipe::matching}});
  if (singular) choice_.reasons.add_line("passed over: a matching. ", singular->message());
  search.finish();
  if (choice_.recipe.has(Recipe::matching)) return std::nullopt;
  rearrangement_.reset();
  inner_ = std::move(of_given);
  return singular && singular->is_in_the_pattern() && !parameters_.accepts_singular_pattern ? singular : std::nullopt;
}

bool Matched::would_search_further(const Usage &usage) const {
  return choice_.would_search_further(usage) || (inner_ && inner_->would_search_further(usage));
}

std::optional<Failure> Matched::set_up(const Matrix &a) {
  field_ = a.values.field();
  if (builds_old_choice(a)) {
    ++choice_.set_ups_since;
  } else if (const std::optional<Failure> failure = choose(a)) {
    return failure;
  }
  choice_.close(a);
  return std::nullopt;
}

void Matched::forget_choices() {
  choice_.made_for = {};
  if (inner_) inner_->forget_choices();
}

std::optional<Depth> Matched::renewed() const {
  return std::max(choice_.renewed(), inner_->renewed().value_or(Depth::smoother));
}

void Matched::do_apply(const Vector &x, const Vector &y, Transpose transpose) {
  if (!rearrangement()) return inner_->apply(x, y, transpose);
  const Vector input = input_.like(device_, x), output = output_.like(device_, x);
  if (transpose == Transpose::no) {
    rearrangement_->scale_rows(x, input);
    inner_->apply(input, output);
    rearrangement_->move_columns(output, y, transpose);
  } else {
    rearrangement_->move_columns(x, input, transpose);
    inner_->apply(input, output, transpose);
    rearrangement_->scale_rows(output, y);
  }
}

void Matched::do_apply_add(const Vector &base, double scale, const Vector &x, const Vector &y, Transpose transpose) {
  if (!rearrangement()) return inner_->apply_add(base, scale, x, y, transpose);
  Operator::do_apply_add(base, scale, x, y, transpose);
}

void Matched::do_apply_half(Half half, const Vector &x, const Vector &y) {
  if (!rearrangement()) return inner_->apply_half(half, x, y);
  const Vector between = input_.like(device_, x);
  if (half == Half::left) {
    rearrangement_->scale_rows(x, between);
    inner_->apply_half(half, between, y);
  } else {
    inner_->apply_half(half, x, between);
    rearrangement_->move_columns(between, y, Transpose::no);
  }
}

Cost Matched::cost() const {
  if (!rearrangement()) return inner_->cost();
  const std::size_t rows = shape().rows;
  const Cost of_one_pass{static_cast<double>(rows), rows * (2 * scalar_bytes(field_) + sizeof(double)), 1};
  return inner_->cost() + 2 * of_one_pass;
}

void Matched::describe(Report &report) const {
  report.add_lines(choice_.reasons);
  int moved = 0;
  if (rearrangement()) {
    const Indices &column_of = rearrangement_->matching().column_of;
    for (std::size_t row = 0; row < column_of.size(); ++row) moved += column_of[row] != static_cast<int>(row);
    report.add_line(
        parameters_.custom_columns ? "for nonzeros along the diagonal, " : "the matching scales the matrix, and ",
        moved, " columns are moved; what follows is of that matrix, by scalars");
  } else if (rearrangement_) {
    report.add_line("no column has to leave its block, so the matrix is taken as it is");
  }
  report.add_figure("moved_columns", moved);
  if (inner_) inner_->describe(report);
}

}  // namespace gpupc
