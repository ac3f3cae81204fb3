#include "base/team.hpp"

#include <gmock/gmock.h>

#include <chrono>
#include <stdexcept>

namespace gpupc {
namespace {

using testing::Each;

std::vector<int> calls_of_each_part(Team &team, int parts) {
  std::vector<int> calls(parts);
  team.run(parts, [&](int part) { ++calls.at(part); });
  return calls;
}

TEST(Team, RunsEachPartOnce) {
  for (const int helpers : {0, 1, 7}) {
    Team team(helpers);
    for (int loop = 0; loop < 2000; ++loop) ASSERT_THAT(calls_of_each_part(team, loop % 20), Each(1));
  }
}

// No part can end before all have begun, so this hangs unless every helper takes one.
TEST(Team, SleepingHelpersComeBack) {
  constexpr int threads = 4;
  Team team(threads - 1);
  for (int loop = 0; loop < 3; ++loop) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    std::atomic<int> begun{0};
    team.run(threads, [&](int) {
      ++begun;
      while (begun < threads) std::this_thread::yield();
    });
    EXPECT_EQ(begun, threads);
  }
}

TEST(Team, APartMayRunALoop) {
  Team team(3);
  std::vector<std::vector<int>> calls(8);
  team.run(8, [&](int part) { calls[part] = calls_of_each_part(team, 5); });
  EXPECT_THAT(calls, Each(std::vector<int>(5, 1)));
}

TEST(Team, AnExceptionReachesTheCallerOnce) {
  Team team(3);
  const auto fail_in_odd_parts = [](int part) {
    if (part % 2 == 1) throw std::length_error("odd");
  };
  EXPECT_THROW(team.run(8, fail_in_odd_parts), std::length_error);
  EXPECT_THAT(calls_of_each_part(team, 8), Each(1));
}

}  // namespace
}  // namespace gpupc
