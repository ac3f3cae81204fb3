// ViennaCL's Chow-Patel ILU with its default parameters, in ViennaCL's own solvers.
#include <optional>

#include "device/selection.hpp"
#include "method.hpp"

#define VIENNACL_WITH_OPENCL
#include <viennacl/compressed_matrix.hpp>
#include <viennacl/linalg/bicgstab.hpp>
#include <viennacl/linalg/cg.hpp>
#include <viennacl/linalg/gmres.hpp>
#include <viennacl/linalg/ilu.hpp>

namespace bench {
namespace {

void use_device(const std::string &request) {
  static bool chosen = false;
  if (std::exchange(chosen, true)) return;
  const cl::Device device = gpupc::select_device(request).device;
  const cl::Context context(device);
  const cl::CommandQueue queue(context, device);
  viennacl::ocl::setup_context(0, context(), device(), queue());
}

class ViennaclMethod : public Method {
 public:
  explicit ViennaclMethod(const Task &task)
      : task_(task),
        derived_(task.system, [](const System &given) { return given.with_block_size(1); }),
        x_(task.rhs.size()) {
    if (task.krylov != "cg" && task.krylov != "bcgs" && task.krylov != "gmres") {
      throw std::runtime_error("it runs with cg, bcgs and gmres only");
    }
  }

  void assemble(const std::vector<double> &values) override { derived_.follow(values); }

  void set_up() override {
    const auto size = static_cast<std::size_t>(scalars_.size());
    matrix_.set(scalars_.start.data(), scalars_.column.data(), scalars_.values.data(), size, size,
                scalars_.values.size());
    preconditioner_.emplace(matrix_, viennacl::linalg::chow_patel_tag());
    viennacl::backend::finish();
  }

  int solve(int most_iterations) override {
    namespace linalg = viennacl::linalg;
    const auto most = static_cast<unsigned>(most_iterations);
    if (task_.krylov == "cg") return solve_with(linalg::cg_tag(task_.tolerance, most));
    if (task_.krylov == "bcgs") return solve_with(linalg::bicgstab_tag(task_.tolerance, most));
    return solve_with(linalg::gmres_tag(task_.tolerance, most, 30));
  }

  std::vector<double> solution() const override { return x_; }

 private:
  template <class Tag>
  int solve_with(const Tag &tag) {
    viennacl::vector<double> rhs(x_.size());
    viennacl::fast_copy(task_.rhs, rhs);
    const viennacl::vector<double> x = viennacl::linalg::solve(matrix_, rhs, tag, *preconditioner_);
    viennacl::fast_copy(x, x_);
    return static_cast<int>(tag.iters());
  }

  const Task &task_;
  DerivedSystem derived_;
  const System &scalars_ = derived_.system();
  std::vector<double> x_;
  viennacl::compressed_matrix<double> matrix_;
  std::optional<viennacl::linalg::chow_patel_ilu_precond<viennacl::compressed_matrix<double>>> preconditioner_;
};

}  // namespace

std::unique_ptr<Method> viennacl_method(const Task &task, const std::string &device_request) {
  use_device(device_request);
  return std::make_unique<ViennaclMethod>(task);
}

}  // namespace bench
