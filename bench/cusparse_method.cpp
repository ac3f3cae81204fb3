// NVIDIA's ILU(0), with exact triangular solves, in CSR and in BSR. These calls are deprecated, so the build first
// checks that they exist.
#define DISABLE_CUSPARSE_DEPRECATED
#include <cusparse.h>

#include "cuda_krylov.hpp"

namespace bench {
namespace {

constexpr double one = 1, zero = 0;
constexpr auto as_is = CUSPARSE_OPERATION_NON_TRANSPOSE;
constexpr auto by_level = CUSPARSE_SOLVE_POLICY_USE_LEVEL;
constexpr std::array<cusparseFillMode_t, 2> fill_mode{CUSPARSE_FILL_MODE_LOWER, CUSPARSE_FILL_MODE_UPPER};
constexpr std::array<cusparseDiagType_t, 2> diagonal_type{CUSPARSE_DIAG_TYPE_UNIT, CUSPARSE_DIAG_TYPE_NON_UNIT};

void sparse(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS) throw std::runtime_error(cusparseGetErrorString(status));
}

// What both formats share: the arrays, the Krylov loop, and the lifetime of cuSPARSE's objects.
class Cusparse : public Method {
 public:
  Cusparse(const Task &task, int block_size)
      : derived_(task.system, [&](const System &given) { return given.with_block_size(block_size); }),
        rows_(system_.block_rows()),
        entries_(system_.start.back()),
        krylov_(
            task, [this](double *x, double *y) { multiply(x, y); },
            [this](double *x, double *y) {
              substitute(0, x, middle_);
              substitute(1, middle_, y);
            }),
        handle_(create(cusparseCreate, cusparseDestroy)),
        general_(create(cusparseCreateMatDescr, cusparseDestroyMatDescr)) {
    owned_.insert(owned_.end(), {cuda_pin(system_.start), cuda_pin(system_.column), cuda_pin(system_.values)});
  }

  // Newest first, so that cuSPARSE's objects go before the handle and the arrays that they use.
  ~Cusparse() override {
    while (!owned_.empty()) owned_.pop_back();
  }

  void assemble(const std::vector<double> &values) override { derived_.follow(values); }

  void set_up() override {
    const bool first = start_ == nullptr;
    if (first) {
      cuda_upload(start_ = allocate<int>(system_.start.size()), system_.start);
      cuda_upload(column_ = allocate<int>(entries_), system_.column);
      values_ = allocate<double>(system_.values.size());
      factors_ = allocate<double>(system_.values.size());
      middle_ = allocate<double>(system_.size());
    }
    cuda_upload(values_, system_.values);
    cuda(cudaMemcpy(factors_, values_, system_.values.size() * sizeof(double), cudaMemcpyDeviceToDevice));
    factor(first);
    cuda(cudaDeviceSynchronize());
  }

  int solve(int most_iterations) override { return krylov_.solve(most_iterations); }
  std::vector<double> solution() const override { return krylov_.solution(); }
  Traffic traffic() override { return {1e-6 * static_cast<double>(bytes_)}; }

 protected:
  virtual void factor(bool first) = 0;
  virtual void multiply(double *x, double *y) = 0;
  virtual void substitute(int side, double *x, double *y) = 0;

  template <class T>
  T *allocate(std::size_t count) {
    bytes_ += count * sizeof(T);
    owned_.push_back(cuda_array<T>(count));
    return static_cast<T *>(owned_.back().get());
  }
  template <class Object, class... Parameters, class Destroy, class... Arguments>
  Object *create(cusparseStatus_t (*make)(Object **, Parameters...), Destroy destroy, Arguments... arguments) {
    Object *object = nullptr;
    sparse(make(&object, arguments...));
    owned_.push_back(std::shared_ptr<Object>(object, destroy));
    return object;
  }

  DerivedSystem derived_;
  const System &system_ = derived_.system();
  int rows_, entries_;
  CudaKrylov krylov_;
  std::vector<std::shared_ptr<void>> owned_;
  std::size_t bytes_ = 0;
  cusparseHandle_t handle_;
  cusparseMatDescr_t general_;
  int *start_ = nullptr, *column_ = nullptr;
  double *values_ = nullptr, *factors_ = nullptr, *middle_ = nullptr;
  void *factor_work_ = nullptr;
};

class Csr : public Cusparse {
 public:
  explicit Csr(const Task &task) : Cusparse(task, 1) {}

 private:
  cusparseSpMatDescr_t describe(double *values) {
    return create(cusparseCreateCsr, cusparseDestroySpMat, rows_, rows_, entries_, start_, column_, values,
                  CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F);
  }
  template <class Function, class... Last>
  void product_call(Function function, Last... last) {
    sparse(function(handle_, as_is, &one, matrix_, in_, &zero, out_, CUDA_R_64F, CUSPARSE_SPMV_ALG_DEFAULT, last...));
  }
  template <class Function, class... Last>
  void solve_call(Function function, int side, Last... last) {
    sparse(function(handle_, as_is, &one, triangle_[side], in_, out_, CUDA_R_64F, CUSPARSE_SPSV_ALG_DEFAULT,
                    plan_[side], last...));
  }
  template <class Function, class... Last>
  void factor_call(Function function, Last... last) {
    sparse(function(handle_, rows_, entries_, general_, factors_, start_, column_, info_, last...));
  }

  void analyse() {
    int factor_bytes = 0;
    info_ = create(cusparseCreateCsrilu02Info, cusparseDestroyCsrilu02Info);
    factor_call(cusparseDcsrilu02_bufferSize, &factor_bytes);
    factor_call(cusparseDcsrilu02_analysis, by_level, factor_work_ = allocate<char>(factor_bytes));
    matrix_ = describe(values_);
    for (auto *vector : {&in_, &out_})
      *vector = create(cusparseCreateDnVec, cusparseDestroyDnVec, rows_, middle_, CUDA_R_64F);
    std::size_t bytes = 0;
    product_call(cusparseSpMV_bufferSize, &bytes);
    product_call(cusparseSpMV_preprocess, product_work_ = allocate<char>(bytes));
  }

  void factor(bool first) override {
    if (first) analyse();
    factor_call(cusparseDcsrilu02, by_level, factor_work_);
    for (const int side : {0, 1}) {
      if (!first) {
        sparse(cusparseSpSV_updateMatrix(handle_, plan_[side], factors_, CUSPARSE_SPSV_UPDATE_GENERAL));
        continue;
      }
      auto mode = fill_mode[side];
      auto type = diagonal_type[side];
      triangle_[side] = describe(factors_);
      sparse(cusparseSpMatSetAttribute(triangle_[side], CUSPARSE_SPMAT_FILL_MODE, &mode, sizeof mode));
      sparse(cusparseSpMatSetAttribute(triangle_[side], CUSPARSE_SPMAT_DIAG_TYPE, &type, sizeof type));
      plan_[side] = create(cusparseSpSV_createDescr, cusparseSpSV_destroyDescr);
      std::size_t bytes = 0;
      solve_call(cusparseSpSV_bufferSize, side, &bytes);
      solve_call(cusparseSpSV_analysis, side, allocate<char>(bytes));
    }
  }

  void point_at(double *x, double *y) {
    sparse(cusparseDnVecSetValues(in_, x));
    sparse(cusparseDnVecSetValues(out_, y));
  }
  void multiply(double *x, double *y) override {
    point_at(x, y);
    product_call(cusparseSpMV, product_work_);
  }
  void substitute(int side, double *x, double *y) override {
    point_at(x, y);
    solve_call(cusparseSpSV_solve, side);
  }

  csrilu02Info_t info_ = nullptr;
  cusparseSpMatDescr_t matrix_ = nullptr;
  std::array<cusparseSpMatDescr_t, 2> triangle_{};
  std::array<cusparseSpSVDescr_t, 2> plan_{};
  cusparseDnVecDescr_t in_ = nullptr, out_ = nullptr;
  void *product_work_ = nullptr;
};

class Bsr : public Cusparse {
 public:
  explicit Bsr(const Task &task) : Cusparse(task, task.system.block_size) {}

 private:
  static constexpr auto by_columns = CUSPARSE_DIRECTION_COLUMN;

  template <class Function, class... Last>
  void factor_call(Function function, Last... last) {
    sparse(function(handle_, by_columns, rows_, entries_, general_, factors_, start_, column_, system_.block_size,
                    info_, last...));
  }
  template <class Function, class... Last>
  void plan_call(Function function, int side, Last... last) {
    sparse(function(handle_, by_columns, as_is, rows_, entries_, triangle_[side], factors_, start_, column_,
                    system_.block_size, plan_[side], last...));
  }

  void analyse() {
    int bytes = 0;
    info_ = create(cusparseCreateBsrilu02Info, cusparseDestroyBsrilu02Info);
    factor_call(cusparseDbsrilu02_bufferSize, &bytes);
    factor_call(cusparseDbsrilu02_analysis, by_level, factor_work_ = allocate<char>(bytes));
    for (const int side : {0, 1}) {
      triangle_[side] = create(cusparseCreateMatDescr, cusparseDestroyMatDescr);
      sparse(cusparseSetMatFillMode(triangle_[side], fill_mode[side]));
      sparse(cusparseSetMatDiagType(triangle_[side], diagonal_type[side]));
      plan_[side] = create(cusparseCreateBsrsv2Info, cusparseDestroyBsrsv2Info);
      plan_call(cusparseDbsrsv2_bufferSize, side, &bytes);
      plan_call(cusparseDbsrsv2_analysis, side, by_level, solve_work_[side] = allocate<char>(bytes));
    }
  }

  void factor(bool first) override {
    if (first) analyse();
    factor_call(cusparseDbsrilu02, by_level, factor_work_);
  }
  void multiply(double *x, double *y) override {
    sparse(cusparseDbsrmv(handle_, by_columns, as_is, rows_, rows_, entries_, &one, general_, values_, start_, column_,
                          system_.block_size, x, &zero, y));
  }
  void substitute(int side, double *x, double *y) override {
    sparse(cusparseDbsrsv2_solve(handle_, by_columns, as_is, rows_, entries_, &one, triangle_[side], factors_, start_,
                                 column_, system_.block_size, plan_[side], x, y, by_level, solve_work_[side]));
  }

  bsrilu02Info_t info_ = nullptr;
  std::array<cusparseMatDescr_t, 2> triangle_{};
  std::array<bsrsv2Info_t, 2> plan_{};
  std::array<void *, 2> solve_work_{};
};

}  // namespace

std::unique_ptr<Method> cusparse_method(const Task &task, Format format) {
  if (format == Format::bsr) return std::make_unique<Bsr>(task);
  return std::make_unique<Csr>(task);
}

}  // namespace bench
