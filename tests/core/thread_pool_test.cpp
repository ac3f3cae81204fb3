#include "base/thread_pool.hpp"

#include <gmock/gmock.h>

#include <chrono>
#include <stdexcept>

namespace gpupc {
namespace {

using testing::Each;

std::vector<int> calls_of_each_part(ThreadPool &pool, int parts) {
  std::vector<int> calls(parts);
  pool.run(parts, [&](int part) { ++calls.at(part); });
  return calls;
}

TEST(ThreadPool, RunsEachPartOnce) {
  for (const int helpers : {0, 1, 7}) {
    ThreadPool pool(helpers);
    for (int loop = 0; loop < 2000; ++loop) ASSERT_THAT(calls_of_each_part(pool, loop % 20), Each(1));
  }
}

// No part can end before all have begun, so this hangs unless every helper takes one.
TEST(ThreadPool, SleepingHelpersComeBack) {
  constexpr int threads = 4;
  ThreadPool pool(threads - 1);
  for (int loop = 0; loop < 3; ++loop) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    std::atomic<int> begun{0};
    pool.run(threads, [&](int) {
      ++begun;
      while (begun < threads) std::this_thread::yield();
    });
    EXPECT_EQ(begun, threads);
  }
}

TEST(ThreadPool, APartMayRunALoop) {
  ThreadPool pool(3);
  std::vector<std::vector<int>> calls(8);
  pool.run(8, [&](int part) { calls[part] = calls_of_each_part(pool, 5); });
  EXPECT_THAT(calls, Each(std::vector<int>(5, 1)));
}

TEST(ThreadPool, BackgroundLoopsRunEachPartOnceBesideOtherLoops) {
  for (const int helpers : {0, 3}) {
    ThreadPool pool(helpers);
    for (int loop = 0; loop < 200; ++loop) {
      std::vector<int> first(50), second(50);
      ThreadPool::Background taken(pool, 50, [&](int part) { ++first[part]; });
      ThreadPool::Background waiting(pool, 50, [&](int part) { ++second[part]; });
      EXPECT_THAT(calls_of_each_part(pool, 9), Each(1));
      waiting.finish();
      taken.finish();
      ASSERT_THAT(first, Each(1));
      ASSERT_THAT(second, Each(1));
    }
  }
}

// This hangs unless a helper starts on its own.
TEST(ThreadPool, ABackgroundLoopStartsWithoutItsCallerAndMayBeDropped) {
  ThreadPool pool(1);
  std::atomic<int> begun{0};
  for (int loop = 1; loop <= 2; ++loop) {
    const ThreadPool::Background work(pool, 1000, [&](int part) { begun += part == 0; });
    while (begun < loop) std::this_thread::yield();
  }
  EXPECT_EQ(begun, 2);
}

TEST(ThreadPool, AnExceptionReachesTheCallerOnce) {
  ThreadPool pool(3);
  const auto fail_in_odd_parts = [](int part) {
    if (part % 2 == 1) throw std::length_error("odd");
  };
  EXPECT_THROW(pool.run(8, fail_in_odd_parts), std::length_error);
  EXPECT_THAT(calls_of_each_part(pool, 8), Each(1));
}

}  // namespace
}  // namespace gpupc
