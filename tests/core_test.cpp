// Pieces below the PETSc layer that its tests cannot reach in full.
#include <gtest/gtest.h>

#include <random>
#include <set>

#include "opencl/selection.hpp"
#include "opencl/staging.hpp"
#include "sparse/csr_matrix.hpp"
#include "sparse/ordering.hpp"

namespace gpupc {
namespace {

// Planes of `plane` rows, each row joined to its neighbours in the plane and in the next planes.
Pattern mesh(int rows, int plane) {
  return build_pattern(rows, [&](int i, const auto &emit) {
    for (const int j : {i - plane, i - 50, i - 1, i, i + 1, i + 50, i + plane}) {
      if (j >= 0 && j < rows && (std::abs(i - j) == plane || j / plane == i / plane)) emit(j);
    }
  });
}

void expect_levels(const Levels &levels, const std::vector<int> &expected) {
  for (int level = 0; level < levels.count(); ++level) {
    for (int p = levels.start[level]; p < levels.start[level + 1]; ++p) {
      ASSERT_EQ(expected[levels.order[p]], level);
      ASSERT_EQ(levels.rank[levels.order[p]], p);
    }
  }
  EXPECT_EQ(levels.start.back(), expected.size());
}

TEST(Ordering, ThreadsGiveTheResultOfOnePass) {
  const Pattern clique = build_pattern(150, [](int, const auto &emit) {
    for (int j = 0; j < 150; ++j) emit(j);
  });
  for (const Pattern &pattern : {mesh(300000, 3001), clique}) {
    const PatternView graph = pattern.view();
    std::vector<int> colours(graph.rows), depths(graph.rows);
    for (int i = 0; i < graph.rows; ++i) {
      std::set<int> taken;
      for (const int j : graph[i]) {
        if (j < i) taken.insert(colours[j]), depths[i] = std::max(depths[i], depths[j] + 1);
      }
      while (taken.count(colours[i])) ++colours[i];
    }
    expect_levels(colour(graph), colours);
    expect_levels(schedule(graph, {}), depths);
  }
}

TEST(Patterns, LengthsThatSumToTwoToThe31AreRefused) {
  Indices start{0, 1 << 30, 1 << 30};
  EXPECT_THROW(sum_lengths(start), std::runtime_error);
}

TEST(Staging, CarriesMoreThanItsRingHolds) {
  const cl::Device device = select_device("", 0);
  const cl::Context context(device);
  Staging staging(context, cl::CommandQueue(context, device));
  std::vector<char> sent(23000001), received(sent.size());
  std::generate(sent.begin(), sent.end(), std::minstd_rand(1));
  const cl::Buffer buffer(context, CL_MEM_READ_WRITE, sent.size() + 8);
  staging.write(buffer, 8, sent.data(), sent.size());
  staging.read(buffer, 8, received.data(), sent.size());
  EXPECT_TRUE(sent == received);
}

TEST(DenseSolve, TakesEveryKindOfTriangle) {
  constexpr int size = 13, sides = 5, stride = 16;
  const cl::Device device = select_device("", 0);
  const cl::Context context(device);
  cl::CommandQueue queue(context, device);
  cl::Program program(context, program_source(Program::setup) + std::string(R"(
    kernel void solve(int kind, global const double *t, global double *b) {
      local double own_t[256], own_b[256];
      for (int e = get_local_id(0); e < 256; e += get_local_size(0)) own_t[e] = t[e], own_b[e] = b[e];
      dense_triangular_solve(kind, 13, own_t, 5, own_b, 16);
      for (int e = get_local_id(0); e < 256; e += get_local_size(0)) b[e] = own_b[e];
    })"));
  program.build("-DBS=1 -DCOMPLEX=0 -DSINGLE=0 -DCOLUMNS=1 -DGROUP=32");
  cl::KernelFunctor<int, cl::Buffer, cl::Buffer> solve(program, "solve");
  std::minstd_rand random(1);
  std::vector<double> t(256), b(256), x(256);
  for (int e = 0; e < 256; ++e)
    t[e] = (e % (stride + 1) == 0 ? 2 : 0) + 0.01 * (random() % 50), b[e] = 0.1 * (random() % 50);
  for (int kind = 0; kind < 8; ++kind) {
    const bool lower = kind & 1, unit = kind & 2, transposed = kind & 4;
    const cl::Buffer on_device(queue, b.begin(), b.end(), false);
    solve(cl::EnqueueArgs(queue, 32, 32), kind, cl::Buffer(queue, t.begin(), t.end(), true), on_device);
    cl::copy(queue, on_device, x.begin(), x.end());
    for (int e = 0; e < size * sides; ++e) {
      const int i = e % size, side = e / size;
      double sum = 0;
      for (int j = 0; j < size; ++j) {
        const int row = transposed ? j : i, column = transposed ? i : j;
        if (lower ? row >= column : row <= column)
          sum += (unit && i == j ? 1 : t[row + stride * column]) * x[j + stride * side];
      }
      EXPECT_NEAR(sum, b[i + stride * side], 1e-12) << kind;
    }
  }
}

}  // namespace
}  // namespace gpupc
