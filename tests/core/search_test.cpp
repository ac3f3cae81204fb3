// The rules of the search, with diagonal preconditioners of the identity, whose spectra are known.
#include "precond/search.hpp"

#include "precond/jacobi.hpp"
#include "reference.hpp"

namespace gpupc::reference {
namespace {

constexpr int size = 400;
const Recipe first, second{{Recipe::dilu}};

Matrix diagonal_matrix(const std::function<double(int)> &entry) {
  Entries a{{size, size}, {}};
  for (int i = 0; i < size; ++i) a.at[{i, i}] = entry(i);
  return to_matrix(a, Field::real);
}

// Multiplies unknown i by `eigenvalue(i)`, in so many launches.
class Scaling final : public Preconditioner {
 public:
  explicit Scaling(const std::function<double(int)> &eigenvalue, int launches = 1) : launches_(launches) {
    jacobi_.set_up(diagonal_matrix([&](int i) { return 1 / eigenvalue(i); }));
  }

  std::optional<Failure> set_up(const Matrix &) override { return std::nullopt; }
  void describe(Report &) const override {}
  Shape shape() const override { return {size, size}; }
  Cost cost() const override { return {0, 0, launches_}; }
  Precision stored_precision() const override { return Precision::fp64; }

 private:
  void do_apply(const Vector &x, const Vector &y, Transpose transpose) override { jacobi_.apply(x, y, transpose); }
  void do_apply_half(Half half, const Vector &x, const Vector &y) override { jacobi_.apply_half(half, x, y); }

  Jacobi jacobi_{device()};
  int launches_;
};

// A search that has tried the first of two candidates.
struct Rivals {
  Rivals(const Goal &goal, Scaling &of_first, Scaling &of_second)
      : search(
            probe.overlapped(), goal,
            [&](const Recipe &own) {
              return Candidate{"", own.changes.empty() ? &of_first : &of_second};
            },
            choice) {
    search.consider(probe, first);
  }

  bool second_wins() { return search.consider(probe, second); }

  Probe probe{diagonal_matrix([](int) { return 1; })};
  Choice choice;
  Search search;
};

Goal goal_with(double tolerance) {
  Goal goal{Usage(), KnownSolution::rough, Side::left, tolerance};
  goal.harmless_error = 1e-2;
  goal.most_work_ratio = 1.7;
  goal.restart = 30;
  return goal;
}

auto with_weak_mode(double eigenvalue) {
  return [=](int i) { return i == 7 ? eigenvalue : 1; };
}

auto spread_over(double decades) {
  return [=](int i) { return std::pow(10, -decades * i / size); };
}

TEST(SearchRules, ACandidateThatLosesAModeLosesToAFarSlowerOne) {
  Scaling blind(with_weak_mode(1e-8)), slow(spread_over(1));
  Rivals rivals(goal_with(1e-5), blind, slow);
  EXPECT_FALSE(rivals.search.is_trusted());
  EXPECT_TRUE(rivals.search.is_worth_another());
  EXPECT_TRUE(rivals.second_wins());
  EXPECT_TRUE(rivals.search.is_trusted());
}

TEST(SearchRules, AnErrorThatPassesBeforeASolveEndsDoesNotCountInAShallowTrial) {
  Scaling late(with_weak_mode(1e-2)), slow(spread_over(1));
  Rivals rivals(goal_with(1e-2), late, slow);
  EXPECT_TRUE(rivals.search.is_trusted());
  EXPECT_FALSE(rivals.second_wins());
}

TEST(SearchRules, OfTwoEqualCandidatesTheOneWithLessWorkWins) {
  for (const double decades : {1, 4}) {  // with and without convergence in a trial
    Scaling cheap(spread_over(decades)), costly(spread_over(decades), 100);
    EXPECT_FALSE(Rivals(goal_with(1e-8), cheap, costly).second_wins()) << decades;
  }
  Scaling cheap(spread_over(1)), costly(spread_over(1), 100);
  EXPECT_TRUE(Rivals(goal_with(1e-8), costly, cheap).second_wins());
}

TEST(SearchRules, ACheapTrialUsesUpLittleOfTheSearch) {
  Scaling costly(spread_over(1), 1000), cheap_but_slow(spread_over(4));
  Rivals rivals(goal_with(1e-8), costly, cheap_but_slow);
  EXPECT_FALSE(rivals.second_wins());
  EXPECT_TRUE(rivals.search.is_worth_another());
}

}  // namespace
}  // namespace gpupc::reference
