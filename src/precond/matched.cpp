// Asked for, a matching is always made. Unasked, the matrix is first taken as it is. If that fails, the matched one is
// taken; and if its diagonal is weak, a Search compares the two.
#include "precond/matched.hpp"

#include "linalg/matrix_product.hpp"
#include "linalg/nonfinite.hpp"
#include "linalg/symmetry.hpp"

namespace gpupc {
namespace {

Goal goal_for(const Usage &usage) {
  Goal goal{usage, KnownSolution::rough, usage.tests_true_residual() ? Side::right : Side::left};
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

// It leaves none if no column has to leave its block.
std::optional<Failure> Matched::find_rearrangement(const Matrix &a) {
  if (const std::optional<int> row = find_nonfinite_row(a)) return Failure{Failure::Kind::nonfinite_entry, *row};
  const Matrix full = in_full(a);
  const std::vector<double> ones(a.shape().rows, 1);
  auto found = parameters_.custom_columns ? Matching{parameters_.custom_columns(), ones, ones} : match_scalars(full);
  if (const auto *unmatched = std::get_if<UnmatchedRow>(&found)) {
    using Kind = Failure::Kind;
    return Failure{lacks_diagonal(a) ? Kind::singular_pattern : Kind::singular_nonzeros, unmatched->row};
  }
  Rearrangement rearrangement(full, std::get<Matching>(std::move(found)));
  if (rearrangement.leaves_the_blocks()) rearranged_ = std::make_unique<Rearranged>(device_, std::move(rearrangement));
  if (!rearranged_) choice_.reasons.add_line("no column has to leave its block, so the matrix is taken as it is");
  return std::nullopt;
}

Candidate Matched::build(const Matrix &a, const Recipe &recipe) {
  if (!recipe.has(Recipe::matching)) {
    parameters_.as_given(as_given_, device_);
    return {"the weak diagonal as it is", as_given_.get(), as_given_->set_up(a)};
  }
  Candidate made{concat(Recipe::matching), nullptr, rearranged_ ? std::nullopt : find_rearrangement(a)};
  made.is_eligible = rearranged_ != nullptr;
  if (!rearranged_) return made;
  rearranged_->configure(parameters_.rearranged);
  return {made.name, rearranged_.get(), rearranged_->set_up(in_full(a)), matching_handicap};
}

std::optional<Failure> Matched::take_matching(Search &search, const Matrix &a) {
  if (const std::optional<Failure> singular = find_rearrangement(a)) return singular;
  if (!rearranged_) return search.take({});
  as_given_.reset();
  return search.take({{Recipe::matching}});
}

std::optional<Failure> Matched::take_the_better(Search &search, const Matrix &a) {
  const Probe probe(a);
  search.consider(probe, {});
  // Without a whole diagonal, only the matching can tell whether the pattern is singular.
  const bool is_wanted = lacks_diagonal(a) || !search.is_trusted() || search.is_worth_another();
  if (is_wanted && search.consider(probe, {{Recipe::matching}})) {
    as_given_.reset();
  } else {
    rearranged_.reset();
  }
  if (const std::optional<Failure> &failure = search.last_failure()) {
    if (failure->is_in_the_pattern() && !parameters_.accepts_singular_pattern) return failure;
    choice_.reasons.add_line(failure->message());
  }
  return search.take_the_best();
}

// Too weak to go without a comparison, or to keep the matching that it has.
bool Matched::is_weak(const Matrix &a) const {
  if (!rearranged_) {
    return parameters_.when != MatchedParameters::When::after_failure && has_weak_diagonal(a, parameters_.most_ratio);
  }
  return !parameters_.custom_columns &&
         has_weak_diagonal(rearranged_->rearrangement().of(in_full(a)), most_ratio_when_matched);
}

std::optional<Failure> Matched::set_up(const Matrix &a) {
  const auto build_candidate = [&](const Recipe &recipe) { return build(a, recipe); };
  const auto find_obstacle = [&] {
    return (rearranged_ || !was_weak_) && is_weak(a) ? "the diagonal has become weak" : Obstacle();
  };
  Search search(a, goal_for(parameters_.usage), build_candidate, choice_);
  if (search.keeps_old_choice(find_obstacle)) return std::nullopt;
  rearranged_.reset();
  was_weak_ = is_weak(a);
  if (parameters_.when == MatchedParameters::When::always) return take_matching(search, a);
  if (const std::optional<Failure> failure = search.build({}).failure) {
    choice_.reasons.add_line("a matching is sought, as without it: ", failure->message());
    return take_matching(search, a);
  }
  return was_weak_ ? take_the_better(search, a) : search.take({});
}

void Matched::describe(Report &report) const {
  report.add_lines(choice_.reasons);
  report.add_figure("moved_columns", 0);
  if (chosen()) chosen()->describe(report);
}

}  // namespace gpupc
