// Vector operations and their queue of postponed updates, against the same done at once on the host.
#include "base/error.hpp"
#include "linalg/vector_operations.hpp"
#include "opencl_spy.hpp"
#include "reference.hpp"

namespace gpupc::reference {
namespace {

Complex host_dot(const Values &x, const Values &y, Conjugate conjugate = Conjugate::yes) {
  Complex total;
  for (std::size_t i = 0; i < x.size(); ++i) total += x[i] * (conjugate == Conjugate::yes ? std::conj(y[i]) : y[i]);
  return total;
}

// A few vectors on both sides. So few, that operations often depend on each other and dot products are predicted.
class Twins {
 public:
  static constexpr int count = 4;

  Twins(Random &random, Field field, int size) : random_(random), field_(field) {
    for (int k = 0; k < count; ++k) {
      host_.push_back(random.values(field, size));
      device_.push_back(to_vector(host_.back(), field));
    }
  }

  void do_something() {
    const int w = pick(), x = pick();
    switch (random_.below(10)) {
      case 0: return expect_norm(w);
      case 1: return expect_dot(w, x);
      case 2: return multiply(w, x);
      case 3: return overwrite(w);
      case 4:
      case 5:
      case 6: return update(w);
      default:  // as BiCGStab does, and often with the same partner
        if (random_.below(2)) update(w);
        expect_norm(w);
        expect_dot(w, random_.below(4) ? (w + 1) % count : x);
    }
  }

  void expect_same_values() const {
    for (int k = 0; k < count; ++k) EXPECT_LT(relative_error(values_of(device_[k]), host_[k]), 1e-12);
  }

 private:
  int pick() { return random_.below(count); }

  void update(int w) {
    const Complex constant = 0.25 * random_.scalar(field_);
    Values result(host_[w].size(), constant);
    std::array<Term, 3> terms;
    for (int k = random_.below(4) - 1; k >= 0; --k) {
      const int x = pick();
      terms[k] = {0.25 * random_.scalar(field_), device_[x]};
      result = plus(result, terms[k].factor, host_[x]);
    }
    combine(terms, device_[w], constant);
    host_[w] = result;
  }

  void multiply(int w, int x) {
    multiply_entries(device_[w], device_[x], device_[w]);
    for (std::size_t i = 0; i < host_[w].size(); ++i) host_[w][i] *= host_[x][i];
    update(w);  // so that values stay near 1
  }

  void overwrite(int w) {
    host_[w] = random_.values(field_, device_[w].size());
    const std::vector<char> bytes = device().download<char>(to_scalars(host_[w], field_));
    update_only_on_device(w);
    device_[w].upload(bytes.data());
  }

  // It must not land after the upload that follows it.
  void update_only_on_device(int w) const { combine({}, device_[w], 7); }

  void expect_norm(int x) const {
    const double expected = host_dot(host_[x], host_[x]).real();
    EXPECT_NEAR(squared_norm(device_[x]), expected, 1e-11 * expected);
  }

  void expect_dot(int x, int y) {
    const Conjugate conjugate = random_.below(4) ? Conjugate::yes : Conjugate::no;
    const double scale = std::sqrt(host_dot(host_[x], host_[x]).real() * host_dot(host_[y], host_[y]).real());
    EXPECT_LE(std::abs(dot(device_[x], device_[y], conjugate) - host_dot(host_[x], host_[y], conjugate)),
              1e-11 * scale);
  }

  Random &random_;
  Field field_;
  std::vector<Values> host_;
  std::vector<Vector> device_;
};

TEST(UpdateQueue, RandomProgramsOnVectorsOfTwoLengthsGiveTheSequentialResults) {
  for (const Field field : {Field::real, Field::complex}) {
    Random random(1);
    Twins longer(random, field, 1031), shorter(random, field, 5);
    for (int step = 0; step < 4000 && !HasFailure(); ++step) {
      (random.below(5) ? longer : shorter).do_something();
      if (step % 50 == 0) longer.expect_same_values();
    }
    shorter.expect_same_values();
  }
}

class KrylovStep : public testing::Test {
 protected:
  static Vector filled(double value) { return to_vector(Values(100, value), Field::real); }
  static long launches() { return std::exchange(spy::log, {}).calls[spy::launch]; }

  Vector x = filled(1), r = filled(2), p = filled(3), w = filled(4);
};

TEST_F(KrylovStep, OfCgTakesTwoLaunches) {
  launches();
  combine({Term{1, x}, Term{2, p}}, x);
  combine({Term{1, r}, Term{-2, w}}, r);
  EXPECT_EQ(launches(), 0);
  EXPECT_EQ(squared_norm(r), 3600);
  EXPECT_EQ(launches(), 2);
  EXPECT_EQ(values_of(x), Values(100, 7));
}

TEST_F(KrylovStep, GetsARepeatedDotProductWithItsNormUntilThePredictionIsReset) {
  const auto launches_for_dot = [&] {
    squared_norm(r);
    launches();
    EXPECT_EQ(dot(r, p, Conjugate::yes), 600.0);
    return launches();
  };
  EXPECT_EQ(launches_for_dot(), 1);
  EXPECT_EQ(launches_for_dot(), 0);
  reset_prediction(device());
  EXPECT_EQ(launches_for_dot(), 1);
}

TEST_F(KrylovStep, LosesNoUpdateToAFailedLaunch) {
  for (const long failing : {1, 2}) {
    combine({}, x, 1);
    combine({}, r, 2);
    combine({Term{1, x}, Term{1, p}}, x);
    combine({Term{1, r}, Term{1, w}}, r);
    spy::fail(spy::launch, failing);
    EXPECT_ANY_THROW(squared_norm(r));
    EXPECT_EQ(values_of(x), Values(100, 4));
    EXPECT_EQ(values_of(r), Values(100, 6));
  }
}

TEST_F(KrylovStep, NeverPostponesWorkOnAnotherLibrarysMemory) {
  const Vector borrowed(device(), {Memory::borrowed(x.values().handle(), x.bytes()), Field::real}, x.size());
  launches();
  copy(borrowed, r);
  EXPECT_EQ(launches(), 1);
}

TEST_F(KrylovStep, DoesNotReadAVectorWithAZeroFactor) {
  combine({Term{0, filled(NAN)}, Term{1, p}}, x);
  add_many({{0, filled(NAN)}, {1, p}}, x);
  EXPECT_EQ(values_of(x), Values(100, 6));
}

TEST_F(KrylovStep, RefusesVectorsOfAnotherLength) {
  const Vector shorter(device(), Field::real, 99);
  EXPECT_THROW(copy(x, shorter), Error);
  EXPECT_THROW(dot(x, shorter, Conjugate::no), Error);
}

TEST(VectorOperations, OnManyVectorsAndOfMagnitudesEqualTheirLoops) {
  constexpr int size = 777;
  for (const Field field : {Field::real, Field::complex}) {
    Random random(1);
    const Values x = random.values(field, size);
    Values total = x, products;
    std::vector<Vector> others;
    std::vector<Term> terms;
    for (int k = 0; k < 19; ++k) {
      const Values other = random.values(field, size);
      others.push_back(to_vector(other, field));
      terms.push_back({random.scalar(field), others.back()});
      total = plus(total, terms.back().factor, other);
      products.push_back(host_dot(x, other));
    }
    const Vector w = to_vector(x, field);
    EXPECT_LT(relative_error(dot_many(w, others, Conjugate::yes), products), 1e-14);
    EXPECT_LT(std::abs(sum(w) - host_dot(x, Values(size, 1))), 1e-12);
    Magnitudes expected{0, 0};
    for (const Complex value : x)
      expected = {expected.sum + std::abs(value), std::max(expected.largest, std::abs(value))};
    EXPECT_NEAR(magnitudes(w).sum, expected.sum, 1e-11);
    EXPECT_NEAR(magnitudes(w).largest, expected.largest, 1e-15);
    add_many(terms, w);
    EXPECT_LT(relative_error(values_of(w), total), 1e-14);
    EXPECT_TRUE(std::isnan(magnitudes(to_vector({1, NAN, 2}, field)).largest));
  }
}

TEST(VectorOperations, ARangeIsCopiedAfterPendingUpdatesAndOnlyWithinBothEnds) {
  const Vector x = to_vector({1, 2, 3}, Field::real), w = to_vector({7, 7, 7, 7, 7}, Field::real);
  combine({Term{2, x}}, x);
  copy_range(x, 1, w, 2, 2);
  EXPECT_EQ(values_of(w), (Values{7, 7, 4, 6, 7}));
  EXPECT_THROW(copy_range(x, 2, w, 0, 2), Error);
  EXPECT_THROW(copy_range(x, 0, w, 4, 2), Error);
}

}  // namespace
}  // namespace gpupc::reference
