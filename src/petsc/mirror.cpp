#include "petsc/mirror.hpp"

#include <cstring>
#include <unordered_map>

namespace gpupc {
namespace {

Adoption *current = nullptr;

// Composed objects would not do, as VecDuplicate shares them. Never destroyed, like the devices.
std::unordered_map<Vec, Mirror> &mirrors() {
  static auto *table = new std::unordered_map<Vec, Mirror>;
  return *table;
}

PetscScalar *host_array(Vec vector) { return *static_cast<PetscScalar **>(vector->data); }

enum class Access { read, change, overwrite };

Mirror &on_host(Vec vector, Access access) {
  Mirror &mirror = mirrors().at(vector);
  if (!mirror.on_host && access != Access::overwrite) mirror.space->download(mirror.data, host_array(vector));
  mirror.on_host = true;
  if (access != Access::read) mirror.on_device = false;
  return mirror;
}

void give_back(Vec vector) {
  Mirror &mirror = mirrors().at(vector);
  *vector->ops = mirror.base;
  mirror.space->recycle(std::move(mirror.data));
  mirrors().erase(vector);
}

template <Access access, class Array>
PetscErrorCode get_array(Vec vector, Array *array) {
  return guarded([&] {
    // Outside a solve, a vector of the caller's is still here only because its download failed then.
    if (on_host(vector, access).callers && !current) give_back(vector);
    *array = host_array(vector);
  });
}

// Calls one of the vector's own operations with its own table in place: they copy and inspect that table.
template <auto operation, class... Arguments>
void call_unpatched(Vec vector, Arguments... arguments) {
  const _VecOps patched = std::exchange(*vector->ops, base_operations(vector));
  const PetscErrorCode code = (vector->ops[0].*operation)(vector, arguments...);
  *vector->ops = patched;
  check(code);
}

// For operations that change which memory the vector uses.
template <auto operation, class... Arguments>
PetscErrorCode on_host_memory(Vec vector, Arguments... arguments) {
  return guarded([&] {
    on_host(vector, Access::change);
    call_unpatched<operation>(vector, arguments...);
  });
}

// A subvector may share host memory with its parent, which is therefore given back for good.
PetscErrorCode get_subvector(Vec vector, IS indices, Vec *part) {
  return guarded([&] {
    on_host(vector, Access::change);
    give_back(vector);
    check(VecGetSubVector(vector, indices, part));
  });
}

PetscErrorCode duplicate(Vec vector, Vec *child) {
  return guarded([&] {
    call_unpatched<&_VecOps::duplicate>(vector, child);
    Adoption::adopt_duplicate(vector, *child);
  });
}

PetscErrorCode duplicate_many(Vec vector, PetscInt count, Vec **children) {
  return guarded([&] {
    call_unpatched<&_VecOps::duplicatevecs>(vector, count, children);
    for (PetscInt k = 0; k < count; ++k) Adoption::adopt_duplicate(vector, (*children)[k]);
  });
}

PetscErrorCode destroy(Vec vector) {
  return guarded([&] {
    give_back(vector);
    if (vector->ops->destroy) check(vector->ops->destroy(vector));
  });
}

void install_host_access(_VecOps &operations) {
  operations.getarray = get_array<Access::change>;
  operations.getarrayread = get_array<Access::read>;
  operations.getarraywrite = get_array<Access::overwrite>;
  if (operations.placearray) operations.placearray = on_host_memory<&_VecOps::placearray>;
  if (operations.replacearray) operations.replacearray = on_host_memory<&_VecOps::replacearray>;
  if (operations.resetarray) operations.resetarray = on_host_memory<&_VecOps::resetarray>;
  operations.getsubvector = get_subvector;
  operations.duplicate = duplicate;
  operations.duplicatevecs = duplicate_many;
  operations.destroy = destroy;
}

// Whether every operation that the device would take over is still PETSc's own.
bool has_stock_operations(Vec vector) {
  constexpr std::size_t count = sizeof(_VecOps) / sizeof(void *);
  _VecOps replaced{};
  install_device_operations(replaced);
  std::array<const void *, count> own{}, ours{};
  std::memcpy(own.data(), vector->ops, sizeof own);
  std::memcpy(ours.data(), &replaced, sizeof ours);
  for (std::size_t k = 0; k < count; ++k) {
    if (ours[k] && !is_petsc_code(own[k])) return false;
  }
  return vector->petscnative && !vector->ops->getarray;
}

}  // namespace

std::string vector_obstacle(Vec vector) {
  if (mirrors().count(vector)) return {};
  const std::string type = type_of(vector);
  if (type != VECSEQ && type != VECMPI) return "the vectors' type is " + type;
  if (!has_stock_operations(vector)) return "the vectors have operations of their own";
  if (type == VECMPI) {
    Vec local_form = nullptr;
    check(VecGhostGetLocalForm(vector, &local_form));
    const bool ghosted = local_form != nullptr;
    check(VecGhostRestoreLocalForm(vector, &local_form));
    if (ghosted) return "the vectors are ghosted";
  }
  return {};
}

Adoption::Adoption(std::shared_ptr<VectorSpace> space, Vec model)
    : space_(std::move(space)), global_size_(model->map->N), ranks_(model->map->size) {
  current = this;
}

Adoption::~Adoption() {
  space_->forget_habits();
  current = nullptr;
}

bool Adoption::fits(Vec vector) const {
  return vector->map->N == global_size_ && vector->map->size == ranks_ && vector->map->n == space_->size() &&
         vector_obstacle(vector).empty();
}

Adoption *Adoption::of(std::initializer_list<Vec> vectors, PetscInt more_count, const Vec *more) {
  if (!current) return nullptr;
  const auto has = [](Vec vector) {
    const auto known = mirrors().find(vector);
    return known != mirrors().end() && known->second.space == current->space_;
  };
  const auto take = [&](Vec vector) {
    if (has(vector)) return true;
    if (!current->takes_new_vectors || !current->fits(vector)) return false;
    current->adopt(vector);
    return true;
  };
  return std::all_of(vectors.begin(), vectors.end(), take) && std::all_of(more, more + more_count, take) ? current
                                                                                                         : nullptr;
}

Mirror &Adoption::adopt(Vec vector) {
  if (const auto known = mirrors().find(vector); known != mirrors().end()) {
    if (known->second.space == space_) return known->second;
    on_host(vector, Access::change);
    give_back(vector);
  }
  Mirror &mirror = mirrors()[vector] = Mirror{space_, *vector->ops, {}};
  install_host_access(*vector->ops);
  install_device_operations(*vector->ops);
  return mirror;
}

void Adoption::adopt_duplicate(Vec parent, Vec child) {
  if (!current || mirrors().at(parent).space != current->space_ || !current->fits(child)) return;
  Mirror &mirror = current->adopt(child);
  (current->takes_new_vectors ? mirror.solvers : mirror.callers) = true;
}

void Adoption::release() {
  std::vector<Vec> leaving;
  for (const auto &[vector, mirror] : mirrors()) {
    if (mirror.space == space_ && (mirror.callers || !mirror.solvers)) leaving.push_back(vector);
  }
  // A vector whose download fails stays adopted, and so keeps its value.
  std::exception_ptr failure;
  for (Vec vector : leaving) {
    try {
      on_host(vector, Access::change);
      give_back(vector);
    } catch (...) {
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

Buffer Adoption::read(Vec vector) const {
  Mirror &mirror = mirrors().at(vector);
  if (!mirror.data) mirror.data = space_->allocate();
  if (!mirror.on_device) space_->upload(mirror.data, host_array(vector));
  mirror.on_device = true;
  return mirror.data;
}

Mirror &Adoption::writable(Vec vector) const {
  Mirror &mirror = mirrors().at(vector);
  if (!mirror.data) mirror.data = space_->allocate();
  return mirror;
}

const _VecOps &base_operations(Vec vector) { return mirrors().at(vector).base; }

void forget_mirrors() {
  for (auto &[vector, mirror] : mirrors()) *vector->ops = mirror.base;
  mirrors().clear();
}

}  // namespace gpupc
