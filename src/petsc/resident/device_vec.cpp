#include "petsc/resident/device_vec.hpp"

#include <unordered_map>

#include "linalg/vector_operations.hpp"
#include "petsc/resident/vec_operations.hpp"

namespace gpupc {
namespace {

ResidentScope *current_scope = nullptr;

// Composed objects would not do, as VecDuplicate shares them. Never destroyed, like the devices.
std::unordered_map<Vec, DeviceVec> &attached() {
  static auto *table = new std::unordered_map<Vec, DeviceVec>;
  return *table;
}

PetscScalar *host_array(Vec vector) { return *static_cast<PetscScalar **>(vector->data); }

enum class Access { read, change, overwrite };

DeviceVec &on_host(Vec vector, Access access) {
  DeviceVec &state = attached().at(vector);
  if (state.current == Offload::device && access != Access::overwrite) state.data.download(host_array(vector));
  const bool device_stays_current = access == Access::read && state.current != Offload::host;
  state.current = device_stays_current ? Offload::both : Offload::host;
  return state;
}

void detach(Vec vector) {
  DeviceVec &state = attached().at(vector);
  *vector->ops = state.base;
  state.pool->give_back(std::move(state.data));
  attached().erase(vector);
}

template <Access access, class Array>
PetscErrorCode get_array(Vec vector, Array *array) {
  return guarded([&] {
    // Outside a solve, a vector of the caller's is still here only because its download failed then.
    if (on_host(vector, access).owner == Owner::caller && !current_scope) detach(vector);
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

// A subvector may share host memory with its parent, which is therefore detached for good.
PetscErrorCode get_subvector(Vec vector, IS indices, Vec *part) {
  return guarded([&] {
    on_host(vector, Access::change);
    detach(vector);
    check(VecGetSubVector(vector, indices, part));
  });
}

PetscErrorCode duplicate(Vec vector, Vec *child) {
  return guarded([&] {
    call_unpatched<&_VecOps::duplicate>(vector, child);
    ResidentScope::attach_duplicate(vector, *child);
  });
}

PetscErrorCode duplicate_many(Vec vector, PetscInt count, Vec **children) {
  return guarded([&] {
    call_unpatched<&_VecOps::duplicatevecs>(vector, count, children);
    for (PetscInt k = 0; k < count; ++k) ResidentScope::attach_duplicate(vector, (*children)[k]);
  });
}

PetscErrorCode destroy(Vec vector) {
  return guarded([&] {
    detach(vector);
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

}  // namespace

std::optional<std::string> why_not_resident(Vec vector) {
  if (attached().count(vector)) return std::nullopt;
  const std::string type = type_of(vector);
  if (type != VECSEQ && type != VECMPI) return "the vectors' type is " + type;
  const bool is_plain = vector->petscnative && !vector->ops->getarray && has_stock_operations(*vector->ops);
  if (!is_plain) return "the vectors have operations of their own";
  if (type == VECMPI) {
    Vec local_form = nullptr;
    check(VecGhostGetLocalForm(vector, &local_form));
    const bool ghosted = local_form != nullptr;
    check(VecGhostRestoreLocalForm(vector, &local_form));
    if (ghosted) return "the vectors are ghosted";
  }
  return std::nullopt;
}

ResidentScope::ResidentScope(std::shared_ptr<VectorPool> pool, Vec model)
    : pool_(std::move(pool)), global_size_(model->map->N), ranks_(model->map->size) {
  current_scope = this;
}

ResidentScope::~ResidentScope() {
  reset_prediction(device());
  current_scope = nullptr;
}

bool ResidentScope::fits(Vec vector) const {
  return vector->map->N == global_size_ && vector->map->size == ranks_ && vector->map->n == pool_->size() &&
         !why_not_resident(vector);
}

ResidentScope *ResidentScope::of(std::initializer_list<Vec> vectors, PetscInt more_count, const Vec *more) {
  if (!current_scope) return nullptr;
  const auto has = [](Vec vector) {
    const auto known = attached().find(vector);
    return known != attached().end() && known->second.pool == current_scope->pool_;
  };
  const auto take = [&](Vec vector) {
    if (has(vector)) return true;
    if (!current_scope->takes_new_vectors || !current_scope->fits(vector)) return false;
    current_scope->attach(vector);
    return true;
  };
  return std::all_of(vectors.begin(), vectors.end(), take) && std::all_of(more, more + more_count, take) ? current_scope
                                                                                                         : nullptr;
}

DeviceVec &ResidentScope::attach(Vec vector) {
  if (const auto known = attached().find(vector); known != attached().end()) {
    if (known->second.pool == pool_) return known->second;
    on_host(vector, Access::change);
    detach(vector);
  }
  DeviceVec &state = attached().emplace(vector, DeviceVec{pool_, *vector->ops}).first->second;
  install_host_access(*vector->ops);
  install_device_operations(*vector->ops);
  return state;
}

void ResidentScope::attach_duplicate(Vec parent, Vec child) {
  if (!current_scope || attached().at(parent).pool != current_scope->pool_ || !current_scope->fits(child)) return;
  DeviceVec &state = current_scope->attach(child);
  state.owner = current_scope->takes_new_vectors ? Owner::solver : Owner::caller;
}

void ResidentScope::release() {
  std::vector<Vec> leaving;
  for (const auto &[vector, state] : attached()) {
    if (state.pool == pool_ && state.owner != Owner::solver) leaving.push_back(vector);
  }
  // A vector whose download fails stays attached, and so keeps its value.
  std::exception_ptr failure;
  for (Vec vector : leaving) {
    try {
      on_host(vector, Access::change);
      detach(vector);
    } catch (...) {
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

DeviceVec &ResidentScope::allocated(Vec vector) const {
  DeviceVec &state = attached().at(vector);
  if (!state.data) state.data = pool_->take();
  return state;
}

Vector ResidentScope::read(Vec vector) const {
  DeviceVec &state = allocated(vector);
  if (state.current == Offload::host) {
    state.data.upload(host_array(vector));
    state.current = Offload::both;
  }
  return state.data;
}

const _VecOps &base_operations(Vec vector) { return attached().at(vector).base; }

void detach_all_vectors() {
  for (auto &[vector, state] : attached()) *vector->ops = state.base;
  attached().clear();
}

}  // namespace gpupc
