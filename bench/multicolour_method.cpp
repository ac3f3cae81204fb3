// Gives a peer the order in which gpuisai eliminates, so that the two differ only in their solves.
#include "linalg/ordering.hpp"
#include "method.hpp"

namespace bench {
namespace {

// The new number of each scalar row.
std::vector<int> multicolour_numbers(const System &system) {
  const gpupc::PatternView pattern{
      {system.block_rows(), system.start.data()}, system.block_rows(), system.column.data()};
  const gpupc::LevelSets colours =
      gpupc::colour(gpupc::pattern_union(pattern, gpupc::transposed(pattern).view()).view());
  const int size = system.block_size;
  std::vector<int> numbers(system.size());
  for (int i = 0; i < system.size(); ++i) numbers[i] = colours.inverse_order[i / size] * size + i % size;
  return numbers;
}

class InMulticolourOrder : public Method {
 public:
  InMulticolourOrder(const Task &task, const std::function<std::unique_ptr<Method>(const Task &)> &make)
      : numbers_(multicolour_numbers(task.system)),
        reordered_(task.system, [&](const System &given) { return given.renumbered(numbers_); }),
        task_{reordered_.system(), task.rhs, {}, task.krylov, task.tolerance, task.most_iterations} {
    for (std::size_t i = 0; i < numbers_.size(); ++i) task_.rhs[numbers_[i]] = task.rhs[i];
    method_ = make(task_);
  }

  void assemble(const std::vector<double> &values) override {
    reordered_.follow(values);
    method_->assemble(reordered_.system().values);
  }
  void set_up() override { method_->set_up(); }
  int solve(int most_iterations) override { return method_->solve(most_iterations); }
  Traffic traffic() override { return method_->traffic(); }

  std::vector<double> solution() const override {
    const std::vector<double> reordered = method_->solution();
    std::vector<double> x(reordered.size());
    for (std::size_t i = 0; i < x.size(); ++i) x[i] = reordered[numbers_[i]];
    return x;
  }

 private:
  std::vector<int> numbers_;
  DerivedSystem reordered_;
  Task task_;
  std::unique_ptr<Method> method_;
};

}  // namespace

std::unique_ptr<Method> in_multicolour_order(const Task &task,
                                             const std::function<std::unique_ptr<Method>(const Task &)> &make) {
  return std::make_unique<InMulticolourOrder>(task, make);
}

}  // namespace bench
