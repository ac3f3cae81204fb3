#pragma once
#include "precond/factorization.hpp"
#include "precond/isai.hpp"
#include "precond/solver.hpp"
#include "precond/tiles.hpp"
#include "sparse/matrix_copy.hpp"

namespace gpupc {

struct SetupReport : FactorReport {
  IsaiChoice isai;
  std::int64_t inverse_entries = 0;
  bool single = false;  // as it turned out: values beyond its range, and repaired pivots, need double
};

enum class Application { whole, transposed, left, right };

// How many right-hand sides share one pass over the factors.
constexpr int batch_columns = 4;

// An incomplete factorization of matrices with one pattern, and a way to apply it.
class Preconditioner {
 public:
  // Does the pattern work. `block_size` is that of the matrix or, for a scalar matrix, a divisor of its size.
  // `order` is used if the settings ask for a given one. `first_row` makes rows global in messages.
  Preconditioner(const Device &device, const HostMatrix &matrix, const MatrixCopy &copy, int block_size,
                 const Settings &settings, Indices order = {}, std::int64_t first_row = 0);

  // Whether this one can serve those settings without new pattern work of its own.
  bool suits(const Settings &settings) const;
  // Takes new values. After a failure it must not be applied.
  const SetupReport &factor(const HostMatrix &matrix, const MatrixCopy &copy, const Settings &settings);
  // x must not be y. `columns` is 1 or batch_columns, which only whole and transposed applications take.
  void apply(Application application, const Buffer &x, const Buffer &y, int columns = 1);

  const SetupReport &report() const { return report_; }
  const Settings &settings() const { return settings_; }
  const Analysis &analysis() const { return analysis_; }
  const Factors &factors() const { return factorization_.factors(); }
  const Solver &solver() const { return *solvers_[0]; }
  // Computes the ISAI or the tiles' inverses again, in full precision. Without either, the result has no values.
  Triangles inverses();

 private:
  std::vector<int> load(bool transposed, const Triangles &inverses);
  Solver &transposed_solver();
  void multiply_diagonal(Application side, const Buffer &x, const Buffer &y);

  Settings settings_;
  Analysis analysis_;
  Factorization factorization_;
  Isai isai_;
  std::optional<Tiles> tiles_;
  SetupReport report_;
  std::array<std::unique_ptr<Solver>, 2> solvers_;  // plain and transposed
  bool transposed_is_current_ = false;
  Buffer left_diagonal_, right_diagonal_;
  Scratch scratch_;
};

}  // namespace gpupc
