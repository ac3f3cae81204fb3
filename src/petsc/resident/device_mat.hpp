// The device's copies of the matrices that a resident solve multiplies by.
#pragma once
#include <map>

#include "linalg/operator.hpp"
#include "petsc/group/gathered_rows.hpp"
#include "petsc/resident/matrix_checksums.hpp"
#include "petsc/resident/matrix_stamp.hpp"

namespace gpupc {

// A matrix's diagonal part as a set-up has sent it to the device. A resident solve that follows need not send it again.
struct UploadedMatrix {
  UploadedMatrix(Mat matrix, const MatrixImport &import);
  // For a group's rows, just after they were gathered.
  UploadedMatrix(Mat matrix, Matrix gathered, GatheredRows by);

  MatrixStamp stamp;
  Matrix diagonal;
  // What was sent is known by one of these.
  Scalars values_as_given;
  Checksums of_own_rows;
  GatheredRows rows;
  long read_at;  // a count of users_code_runs
};

// Why `matrix` can have no copy. `role` says what it is, as in "the operator".
std::optional<std::string> why_not_resident(Mat matrix, const std::string &role, Transpose transpose = Transpose::no);
// Whether its product is PETSc's own.
bool has_stock_products(Mat matrix, Transpose transpose);
// Whether a function of the user's removes one of its null spaces.
bool has_null_space_function(Mat matrix);

class DeviceMats;

class DeviceMat {
 public:
  DeviceMat() = default;
  DeviceMat(const DeviceMat &) = delete;
  DeviceMat &operator=(const DeviceMat &) = delete;
  virtual ~DeviceMat() = default;

  // Collective. It keeps what still fits, also if the matrix is another one than before.
  virtual void update(Mat matrix, DeviceMats &solve) = 0;
  // The cheap test, which all ranks answer alike.
  virtual bool is_current(Mat matrix) const = 0;
  // The matrix whose arrays a current copy was made from, if the program may have written to them since. Else null.
  virtual Mat holder_in_doubt(Mat) const { return nullptr; }
  // Whether those arrays are as they were. If not, this rank's copy is no longer current.
  virtual bool confirm(MatrixChecksums &) { return true; }
  // Only a group's owner may use it.
  virtual Operator &product() = 0;
};

// Those of one solve: one for each matrix, however many solvers use it.
class DeviceMats {
 public:
  // Collective. `kept` is where the user of the matrix keeps its copy between solves. It is left empty if another user
  // has one.
  std::shared_ptr<DeviceMat> add(Mat matrix, const SharedDevice &device, std::shared_ptr<DeviceMat> &kept);
  // Null if there is none, or if the matrix has changed since.
  DeviceMat *find_current(Mat matrix) const;
  std::vector<Mat> matrices() const;

  // Those that are stale are not used.
  std::vector<UploadedMatrix> uploads;
  // Whether `add` settles all doubt. Otherwise that is left to a CopiesCheck.
  bool checks_before_solving = true;

 private:
  friend class CopiesCheck;

  std::map<Mat, std::shared_ptr<DeviceMat>> copies_;
};

// Compares the copies that are in doubt with their matrices. The host's other threads do so while the caller goes on,
// but the program's own code must not run before the end.
class CopiesCheck {
 public:
  explicit CopiesCheck(const DeviceMats &matrices);
  // Whether all are right, on this rank. Call it once.
  bool finish();

 private:
  std::map<DeviceMat *, MatrixChecksums> in_doubt_;
};

}  // namespace gpupc
