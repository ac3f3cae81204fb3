#include "base/cores.hpp"

#include <gmock/gmock.h>

#include <fstream>
#include <map>

namespace gpupc {
namespace {

using testing::HasSubstr;

CoreLimits on_a_node_of(int cores) { return {cores, cores, cores}; }

TEST(Cores, RanksDivideTheMaskThatTheyShare) {
  CoreLimits limits = on_a_node_of(128);
  EXPECT_EQ(threads_within(limits).count, 16);
  EXPECT_EQ(threads_within(limits).why_not_more, "");
  limits.of_launcher = limits.of_process = 8;
  limits.ranks = 4;
  EXPECT_EQ(threads_within(limits).count, 2);
  EXPECT_EQ(threads_within(limits).why_not_more, "4 ranks share 8 cores");
  limits.of_launcher = 128;
  EXPECT_EQ(threads_within(limits).count, 8) << "each has a mask of its own";
}

TEST(Cores, TheReasonNamesTheTightestLimit) {
  CoreLimits bound = on_a_node_of(16), in_container = on_a_node_of(16), told = on_a_node_of(16);
  bound.of_process = 1;
  EXPECT_EQ(threads_within(bound).count, 1);
  EXPECT_THAT(threads_within(bound).why_not_more, HasSubstr("--bind-to none"));
  in_container.ranks = 2;
  in_container.quota = 6.5;
  EXPECT_EQ(threads_within(in_container).count, 3);
  EXPECT_THAT(threads_within(in_container).why_not_more, HasSubstr("quota is 6.5"));
  told.omp_num_threads = 0;
  EXPECT_EQ(threads_within(told).count, 1);
  EXPECT_THAT(threads_within(told).why_not_more, HasSubstr("OMP_NUM_THREADS"));
}

std::optional<double> quota_with(const std::map<std::string, std::string> &files) {
  std::string root = testing::TempDir() + "/cgroupXXXXXX";
  EXPECT_NE(mkdtemp(root.data()), nullptr);
  for (const auto &[name, text] : files) {
    const std::filesystem::path path = std::filesystem::path(root) / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  }
  const std::optional<double> quota = cpu_quota(root);
  std::filesystem::remove_all(root);
  return quota;
}

TEST(Cores, TheQuotaIsTheLeastOfAGroupAndItsAncestors) {
  EXPECT_EQ(quota_with({}), std::nullopt);
  EXPECT_EQ(quota_with({{"proc/self/cgroup", "0::/"}, {"sys/fs/cgroup/cpu.max", "max 100000"}}), std::nullopt);
  EXPECT_EQ(quota_with({{"proc/self/cgroup", "0::/job/step/task"},
                        {"sys/fs/cgroup/job/cpu.max", "250000 100000"},
                        {"sys/fs/cgroup/job/step/cpu.max", "400000 100000"},
                        {"sys/fs/cgroup/job/step/task/cpu.max", "max 100000"}}),
            2.5);
  EXPECT_EQ(quota_with({{"proc/self/cgroup", "5:memory:/docker/a\n4:cpu,cpuacct:/docker/a"},
                        {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "300000"},
                        {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000"}}),
            3);
}

}  // namespace
}  // namespace gpupc
