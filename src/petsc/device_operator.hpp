#pragma once
#include "petsc/halo.hpp"
#include "petsc/local_matrix.hpp"
#include "sparse/sliced_matrix.hpp"

namespace gpupc {

// The device's stand-in for a KSP's operator.
class DeviceOperator {
 public:
  // Why `matrix` can have none, or an empty string.
  static std::string obstacle(Mat matrix);

  explicit DeviceOperator(const Device &device) : device_(device), diagonal_(device), coupling_(device) {}

  // Collective. Does nothing if the matrix is unchanged. `uploaded`, if given, is its diagonal part as it is now.
  void update(Mat matrix, const MatrixCopy *uploaded = nullptr);
  bool stands_for(Mat matrix) const { return stamp_.same_state(matrix); }
  // Collective.
  void multiply(const Buffer &x, const Buffer &y);

  double flops() const;
  std::size_t bytes() const;

 private:
  struct Part {
    explicit Part(const Device &device) : copy(device) {}
    MatrixCopy copy;
    std::tuple<Survey, int, int> sliced_for;  // the pattern, block size and form
    std::optional<SlicedMatrix> sliced;
  };
  void load(Part &part, const HostMatrix &host, const MatrixCopy *uploaded) const;

  Device device_;
  MatrixStamp stamp_;
  Part diagonal_, coupling_;
  std::vector<PetscInt> ghosts_, ranges_;
  std::unique_ptr<Halo> halo_;
};

}  // namespace gpupc
