// The choice of a depth, with a preconditioner that does what it is told and solves that are made up.
#include "precond/refresh.hpp"

#include "reference.hpp"

namespace gpupc::reference {
namespace {

class Obedient final : public Preconditioner {
 public:
  std::optional<Failure> set_up(const Matrix &) override { return std::nullopt; }
  std::optional<Failure> refresh(const DistributedMatrix &, Depth depth) override {
    depth_ = depth;
    return std::nullopt;
  }
  std::optional<Depth> renewed() const override { return depth_; }
  void describe(Report &) const override {}
  Precision stored_precision() const override { return Precision::fp64; }
  Shape shape() const override { return {}; }
  Cost cost() const override { return {}; }

 private:
  void do_apply(const Vector &, const Vector &, Transpose) override {}
  void do_apply_half(Half, const Vector &, const Vector &) override {}

  Depth depth_ = Depth::all;
};

// A ring of cells that store a little.
struct Ring {
  static constexpr int cells = 200;
  double conductivity = 1, storage = 1e-6;
  double of_one_link = 1;

  Values values() const {
    const auto link = [&](int i, int j) { return conductivity * (i + j == 101 ? of_one_link : 1); };
    Values all;
    for (const auto &[i, j] : places()) {
      all.emplace_back(i != j ? -link(i, j) : storage + link(i, (i + 1) % cells) + link(i, (i + cells - 1) % cells));
    }
    return all;
  }
  static Places places() {
    Places all;
    for (int i = 0; i < cells; ++i) all.insert({{i, i}, {i, (i + 1) % cells}, {(i + 1) % cells, i}});
    return all;
  }
};

class Steering : public testing::Test {
 protected:
  void SetUp() override { EXPECT_EQ(depth_for({}), Depth::all); }

  Depth depth_for(const Ring &ring) {
    const Matrix a{pattern_, {}, to_scalars(ring.values(), Field::real)};
    EXPECT_FALSE(refresher_.refresh(preconditioner_, {a}));
    return *preconditioner_.renewed();
  }
  void solve_in(int iterations, double decades = 8) {
    refresher_.note_solve({iterations, decades, /*has_converged=*/true}, iterations);
  }
  // How many steps of so many iterations it takes to come to that depth.
  int steps_until(Depth depth, int iterations) {
    int steps = 1;
    for (; steps < 1000; ++steps) {
      solve_in(iterations);
      if (depth_for({}) >= depth) break;
    }
    return steps;
  }

  SharedPattern pattern_ = Pattern::upload(device(), pattern_of(Ring::places(), Ring::cells, Ring::cells));
  Obedient preconditioner_;
  Refresher refresher_;
};

TEST_F(Steering, GoesDeeperTheFurtherTheValuesAreFromThoseOfEachPart) {
  EXPECT_EQ(depth_for({1.1}), Depth::smoother);
  EXPECT_EQ(depth_for({1.3}), Depth::galerkin) << "the drift adds up";
  EXPECT_EQ(depth_for({1.4}), Depth::smoother);
  EXPECT_EQ(depth_for({10}), Depth::transfers);
  EXPECT_EQ(depth_for({-10, -1e-6}), Depth::all);
}

TEST_F(Steering, SeesATinyStorageTermAndASingleLink) {
  solve_in(10);
  EXPECT_EQ(depth_for({1, 1e-7}), Depth::galerkin);
  solve_in(10);
  EXPECT_GE(depth_for({1, 1e-7, 1e-6}), Depth::galerkin);
  solve_in(10);
  EXPECT_EQ(depth_for({1, 1e-10, 1e-6}), Depth::transfers);
}

TEST_F(Steering, LetsAShortSolveBearMoreDriftThanALongOne) {
  solve_in(10);
  EXPECT_EQ(depth_for({2, 2e-6}), Depth::smoother);
  solve_in(10);
  EXPECT_EQ(depth_for({1e3, 1e-3}), Depth::transfers);
  solve_in(40);
  EXPECT_EQ(depth_for({2e3, 2e-3}), Depth::galerkin);
}

TEST_F(Steering, BearsMoreDriftOnceASolveHasShownThatItCostsLittle) {
  solve_in(30);
  EXPECT_EQ(depth_for({1.5, 1.5e-6}), Depth::smoother);
  solve_in(31);
  EXPECT_EQ(depth_for({3, 3e-6}), Depth::smoother);
  solve_in(50);
  EXPECT_GE(depth_for({3, 3e-6}), Depth::galerkin);
}

TEST_F(Steering, RenewsEachPartOnceTheSolvesHaveLostItsCost) {
  solve_in(10);
  EXPECT_EQ(depth_for({}), Depth::smoother);
  EXPECT_EQ(steps_until(Depth::galerkin, 10), 1000) << "nothing is lost";
  EXPECT_EQ(steps_until(Depth::galerkin, 14), 3);
  const int to_a_rebuild = 3 + steps_until(Depth::all, 14);
  EXPECT_NEAR(to_a_rebuild, 25, 1);

  solve_in(14);
  EXPECT_EQ(depth_for({}), Depth::smoother);
  EXPECT_NEAR(steps_until(Depth::all, 18), 2 * to_a_rebuild, 2) << "since the last was futile";
}

TEST_F(Steering, DoesNotHoldATightSolveAgainstALooseOne) {
  solve_in(1, 1.5);
  EXPECT_FALSE((Progress{30, 4}.is_far_behind(*refresher_.last_solve())));
  EXPECT_EQ(depth_for({}), Depth::smoother);
  EXPECT_EQ(steps_until(Depth::galerkin, 30), 1000);
  solve_in(1, 1.5);
  EXPECT_FALSE((Progress{30, 0}.is_far_behind(*refresher_.last_solve()))) << "a stall at the start";
  EXPECT_TRUE((Progress{40, 1}.is_far_behind(*refresher_.last_solve())));
}

}  // namespace
}  // namespace gpupc::reference
