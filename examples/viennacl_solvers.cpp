// ViennaCL's own cg, bicgstab and gmres, with these preconditioners. It uses ViennaCL's current device.
#define VIENNACL_WITH_OPENCL
#include <gpupc/viennacl.hpp>
#include <iostream>
#include <map>
#include <viennacl/linalg/bicgstab.hpp>
#include <viennacl/linalg/cg.hpp>
#include <viennacl/linalg/gmres.hpp>

int main() try {
  constexpr unsigned side = 30, size = side * side;
  std::vector<std::map<unsigned, double>> rows(size);
  for (unsigned i = 0; i < size; ++i) {
    rows[i][i] = 4;
    if (i % side > 0) rows[i][i - 1] = rows[i - 1][i] = -1;
    if (i >= side) rows[i][i - side] = rows[i - side][i] = -1;
  }
  viennacl::compressed_matrix<double> matrix;
  viennacl::copy(rows, matrix);
  const viennacl::vector<double> b = viennacl::scalar_vector<double>(size, 1.0);

  namespace linalg = viennacl::linalg;
  bool solved = true;
  const auto solve = [&](const char *name, const auto &tag, const char *type) {
    const gpupc::viennacl_preconditioner preconditioner(matrix, type);
    const viennacl::vector<double> x = linalg::solve(matrix, b, tag, preconditioner);
    const viennacl::vector<double> image = linalg::prod(matrix, x);
    const double residual = static_cast<double>(linalg::norm_2(b - image)) / side;
    std::cout << name << " with " << type << ": " << tag.iters() << " iterations, residual " << residual << '\n';
    solved = solved && residual < 1e-6 && tag.iters() < 45;
  };
  solve("cg", linalg::cg_tag(1e-8), "gpuicc");
  solve("bicgstab", linalg::bicgstab_tag(1e-8), "gpuisai");
  solve("gmres", linalg::gmres_tag(1e-8, 300, 10), "gpuilu");
  return solved ? 0 : 1;
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
