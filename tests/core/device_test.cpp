// Launches, transfers, the choice of a device, and what is planned for devices that are not at hand.
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

#include "base/error.hpp"
#include "device/driver_error.hpp"
#include "device/programs.hpp"
#include "device/selection.hpp"
#include "device/staging.hpp"
#include "opencl_spy.hpp"
#include "precond/ilu/sync_free_plan.hpp"
#include "reference.hpp"

namespace gpupc::reference {
namespace {

TEST(Memory, ACpuDeviceLeavesRoomForItsCompiler) {
  if (device().traits().gpu) GTEST_SKIP() << "a GPU's memory is not the process's";
  std::size_t pages_mapped = 0;
  std::ifstream("/proc/self/statm") >> pages_mapped;
  rlimit before{};
  getrlimit(RLIMIT_AS, &before);
  const rlimit tight{pages_mapped * getpagesize() + (100 << 20), before.rlim_max};
  setrlimit(RLIMIT_AS, &tight);
  EXPECT_THROW(device().allocate<int>(1000), std::bad_alloc);
  setrlimit(RLIMIT_AS, &before);
  EXPECT_EQ(device().allocate<int>(1000).size(), 1000U);
}

TEST(Slabs, KeepWhatLivesOnThroughReuseAndCompaction) {
  const Device own = device().with_own_account();
  const std::size_t before = spy::live_bytes();
  Random random(1);
  std::vector<std::pair<Buffer<int>, std::vector<int>>> alive;
  spy::log = {};
  for (int set_up = 0; set_up < 3; ++set_up) {
    Slabs::Scope scope = own.cut_from_slabs(1 << 20);
    for (int k = 0; k < 60; ++k) {
      const std::vector<int> contents(k % 20 == 0 ? 0 : 2000 + random.below(50000), k + 100 * set_up);
      alive.emplace_back(own.upload(contents), contents);
      if (random.below(3) > 0) alive.erase(alive.begin() + random.below(static_cast<int>(alive.size())));
    }
    scope.compact();
  }
  for (const auto &[buffer, contents] : alive) EXPECT_EQ(own.download<int>(buffer), contents);
  EXPECT_LT(spy::log.calls[spy::allocation], 20);
  EXPECT_LT(spy::live_bytes() - before, 1.1 * own.bytes_held());
  alive.clear();
  EXPECT_EQ(spy::live_bytes(), before);
}

TEST(Slabs, GiveWayToSingleBuffersOnAFullDevice) {
  const Device own = device().with_own_account();
  Slabs::Scope scope = own.cut_from_slabs(1 << 20);
  spy::refuse_once(1);
  const std::size_t before = spy::live_bytes();
  const Buffer<int> first = own.upload(std::vector<int>(100, 7)), second = own.allocate<int>(50);
  scope.compact();
  EXPECT_EQ(spy::live_bytes() - before, first.bytes() + second.bytes());
  EXPECT_EQ(own.download<int>(first), std::vector<int>(100, 7));
}

TEST(Launch, RefusesTooFewOrTooManyArguments) {
  Kernel &kernel = device().kernel("linalg/vector_kernels", {}, "multiply_entries");
  const Scalars x = to_scalars({2}, Field::real);
  kernel.launch(kernel.cover(1), 1, x, x, x);
  using testing::HasSubstr, testing::ThrowsMessage;
  EXPECT_THAT([&] { kernel.launch(kernel.cover(1), 1, x, x); },
              ThrowsMessage<Error>(HasSubstr("takes 4 arguments, but was given 3")));
  EXPECT_THAT([&] { kernel.launch(kernel.cover(1), 1, x, x, x, x); }, ThrowsMessage<Error>(HasSubstr("was given 5")));
  EXPECT_EQ(device().download<double>(x), std::vector<double>{4});
}

TEST(Selection, DealsRanksOverTheUsableGpusOfOnePlatform) {
  const std::vector<DeviceOffer> offers{
      {"cpu", 0, CL_DEVICE_TYPE_CPU, /*shares_host_memory=*/true},
      {"card A through Mesa", 1},
      {"card A", 2},
      {"old card", 2, CL_DEVICE_TYPE_GPU, /*shares_host_memory=*/false, "no compiler"},
      {"card B", 2}};
  for (int rank = 0; rank < 6; ++rank) {
    EXPECT_EQ(choose_offer(offers, "", {rank, 6}).device, rank < 3 ? 2 : 4);
    EXPECT_EQ(choose_offer(offers, "", {rank}).device, rank % 2 == 0 ? 2 : 4) << "if the ranks' number is not known";
  }
  for (int rank = 0; rank < 2; ++rank) EXPECT_EQ(choose_offer(offers, "card a", {rank, 2}).device, 1);
  EXPECT_EQ(choose_offer(offers, "cpu", {1, 2}).device, 0);
  EXPECT_EQ(choose_offer(offers, "3", {}).device, 3) << "require_usable then names the defect";
}

TEST(Selection, EveryKthRankHasADeviceOfItsOwnAsTelescopeNeeds) {
  const std::vector<DeviceOffer> offers(4, {"card"});
  for (const int k : {1, 2, 4, 5}) {
    for (int working = 0; working < 4; ++working) {
      const auto [device, sharers, choices] = choose_offer(offers, "", {working * k, 4 * k});
      EXPECT_EQ(device, working);
      EXPECT_EQ(sharers, k);
      EXPECT_EQ(choices, 4);
    }
  }
}

TEST(Memory, WhatThereIsToSpareIsARanksShareAndLessAfterARefusal) {
  Device::close_all();
  const Device shared = Device::open("", {0, 64});
  EXPECT_LE(shared.bytes_to_spare(), shared.bytes_free() / 8);
  Memory held = shared.allocate<char>(1000);
  spy::fail(spy::allocation, 1);
  EXPECT_FALSE(has_room_for([&] { shared.allocate<char>(1); }));
  spy::fail(spy::allocation, 0);
  EXPECT_EQ(shared.bytes_to_spare(), 0);
  held = {};
  EXPECT_EQ(shared.bytes_to_spare(), 1000);
  shared.forget_refusals();
  EXPECT_GT(shared.bytes_to_spare(), 1000);
  Device::close_all();
}

// The card with the least local memory that NVIDIA's OpenCL still serves has 48 KiB a unit, and all have 65,536
// registers, of which an item takes at most 255.
TEST(SyncFreePlan, AsksForNoMoreGroupsThanAUnitHolds) {
  DeviceTraits card;
  card.local_memory = 48 << 10;
  card.compute_units = 1;
  for (const Field field : {Field::real, Field::complex}) {
    for (int size = 1; size <= largest_block_size; ++size) {
      for (const int sides : {1, batch_right_hand_sides}) {
        const KernelConfig config{field, BlockShape::square(size), Precision::fp64, sides};
        const std::size_t local_bytes = 32 * config.row_bytes(), groups = resident_groups(card, config, local_bytes);
        EXPECT_GE(groups, 1);
        EXPECT_LE(groups * local_bytes, card.local_memory);
        if (size > 4 || sides > 1) {
          EXPECT_LE(groups * 32 * 255, 65536);
        }
      }
    }
  }
}

TEST(SyncFreePlan, TheKernelTakesLocalMemoryForItsSmallGroupOnly) {
  const KernelConfig config{Field::real, BlockShape::square(3), Precision::fp64, batch_right_hand_sides};
  constexpr std::size_t drivers_own = 64;
  EXPECT_LE(device().kernel("precond/ilu/level_solver", config, "solve_sync_free").local_bytes(),
            32 * config.row_bytes() + drivers_own);
}

TEST(Stages, OfALongChainAreBoundedUnderAWatchdog) {
  constexpr int rows = 100000;
  Places chain;
  for (int i = 1; i < rows; ++i) chain.emplace(i, i - 1);
  const LevelOrder order(device(), upload(device(), level_sets(pattern_of(chain, rows, rows).view(), {})), Indices());
  DeviceTraits card;
  card.gpu = true;
  EXPECT_EQ(plan_stages(order, card, 1).size(), 1);
  card.watchdog = true;
  int next_level = 0;
  for (const Stage &stage : plan_stages(order, card, 1)) {
    EXPECT_EQ(stage.first_level, next_level);
    EXPECT_LE(stage.end_level - stage.first_level, 10000);
    next_level = stage.end_level;
  }
  EXPECT_EQ(next_level, rows);
}

TEST(Staging, ATransferInTheMidstOfAReadIsRefused) {
  const Buffer<int> buffer = device().upload(std::vector{7});
  int value = 0;
  EXPECT_THROW(device().read_first(buffer, &value, sizeof value, [] { device().upload(std::vector{8}); }), Error);
  EXPECT_EQ(device().download<int>(buffer), std::vector{7});
}

TEST(Staging, CarriesMoreThanItsRingHolds) {
  const cl::Device device = select_device("").device;
  const cl::Context context(device);
  Staging staging(context, cl::CommandQueue(context, device));
  std::vector<char> sent(23000001), received(sent.size());
  std::generate(sent.begin(), sent.end(), std::minstd_rand(1));
  const cl::Buffer buffer(context, CL_MEM_READ_WRITE, sent.size() + 8);
  staging.write(buffer, 8, sent.data(), sent.size());
  staging.read(buffer, 8, received.data(), sent.size());
  EXPECT_TRUE(sent == received);
}

TEST(DenseSolve, TakesAUnitLowerTriangleAndItsTranspose) {
  constexpr int size = 13, sides = 5, stride = 16;
  const cl::Device device = select_device("").device;
  const cl::Context context(device);
  cl::CommandQueue queue(context, device);
  cl::Program program(context, program_source("precond/ilu/tiles") + std::string(R"(
    kernel void solve(int transposed, global const double *t, global double *b) {
      local double own_t[256], own_b[256];
      for (int e = get_local_id(0); e < 256; e += get_local_size(0)) own_t[e] = t[e], own_b[e] = b[e];
      solve_unit_lower(transposed ? TRANSPOSED : AS_STORED, 13, own_t, 5, own_b, 16);
      for (int e = get_local_id(0); e < 256; e += get_local_size(0)) b[e] = own_b[e];
    })"));
  program.build("-DBLOCK_ROWS=1 -DBLOCK_COLUMNS=1 -DCOMPLEX=0 -DSINGLE=0 -DRIGHT_HAND_SIDES=1 -DGROUP=32");
  cl::KernelFunctor<int, cl::Buffer, cl::Buffer> solve(program, "solve");
  std::minstd_rand random(1);
  std::vector<double> t(256), b(256), x(256);
  for (int e = 0; e < 256; ++e)
    t[e] = (e % (stride + 1) == 0 ? 2 : 0) + 0.01 * (random() % 50), b[e] = 0.1 * (random() % 50);
  for (const int transposed : {0, 1}) {
    const cl::Buffer on_device(queue, b.begin(), b.end(), false);
    solve(cl::EnqueueArgs(queue, 32, 32), transposed, cl::Buffer(queue, t.begin(), t.end(), true), on_device);
    cl::copy(queue, on_device, x.begin(), x.end());
    for (int e = 0; e < size * sides; ++e) {
      const int i = e % size, side = e / size;
      double sum = 0;
      for (int j = 0; j < size; ++j) {
        const int row = transposed ? j : i, column = transposed ? i : j;
        if (row >= column) sum += (i == j ? 1 : t[row + stride * column]) * x[j + stride * side];
      }
      EXPECT_NEAR(sum, b[i + stride * side], 1e-12) << transposed;
    }
  }
}

TEST(Queues, OneThatRunsOutOfOrderIsRefusedAndOneInOrderIsTaken) {
  const cl::CommandQueue &own = device().queue().commands;
  const auto open_with = [&](cl_command_queue_properties properties) {
    const cl::CommandQueue queue(own.getInfo<CL_QUEUE_CONTEXT>(), own.getInfo<CL_QUEUE_DEVICE>(), properties);
    return Device::on_queue(queue());
  };
  EXPECT_THAT([&] { open_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE); },
              testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("Only in-order queues")));
  const Device in_order = open_with(0);
  EXPECT_EQ(in_order.download<int>(in_order.upload(std::vector{7})), std::vector{7});
}

}  // namespace
}  // namespace gpupc::reference
