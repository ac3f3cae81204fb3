#include "petsc/resident/scope.hpp"

#include <algorithm>

#include "linalg/vector_operations.hpp"

namespace gpupc {
namespace {

ResidentScope *innermost_scope = nullptr;

bool awaits_device(Vec vector) {
  const DeviceVec *state = find_attached(vector);
  return state && !state->pool;
}

}  // namespace

ResidentScope::ResidentScope(std::vector<std::shared_ptr<SharedVectorPool>> pools)
    : pools_(std::move(pools)), enclosing_(innermost_scope), depth_(enclosing_ ? enclosing_->depth_ + 1 : 0) {
  innermost_scope = this;
}

ResidentScope::~ResidentScope() {
  if (device().is_here()) reset_prediction(device().here());
  innermost_scope = enclosing_;
}

ResidentScope *ResidentScope::innermost() { return innermost_scope; }

bool ResidentScope::has(Vec vector) const {
  const DeviceVec *state = find_attached(vector);
  return state && state->pool && state->pool->device() == device();
}

// Code on the host may then read and write its array at any time.
bool ResidentScope::is_open_on_host(const DeviceVec &state) const {
  if (state.open_arrays > 0 && !is_shared()) return true;  // a group's ranks may differ in that
  for (const ResidentScope *scope = this; scope && scope->depth_ >= state.depth; scope = scope->enclosing_) {
    if (scope->in_users_code && state.owner == Owner::caller) return true;
  }
  return false;
}

ResidentScope *ResidentScope::of(std::initializer_list<Vec> vectors, PetscInt more_count, const Vec *more) {
  ResidentScope *scope = innermost_scope;
  if (!scope || scope->is_suspended) return nullptr;
  const auto take = [&](Vec vector) {
    if (scope->has(vector)) return true;
    return (scope->takes_new_vectors || awaits_device(vector)) && scope->attach(vector, Owner::unknown);
  };
  const bool has_all = std::all_of(vectors.begin(), vectors.end(), take) && std::all_of(more, more + more_count, take);
  return has_all ? scope : nullptr;
}

std::shared_ptr<SharedVectorPool> ResidentScope::pool_for(Vec vector) {
  const SharedDevice for_vector = is_shared() ? device().on(comm_of(vector)) : device();
  const int size = is_shared() ? GroupLayout(for_vector.group(), vector->map).size() : static_cast<int>(vector->map->n);
  for (const auto &pool : pools_) {
    if (pool->size() == size) return pool;
  }
  return pools_.emplace_back(std::make_shared<SharedVectorPool>(for_vector, size));
}

std::vector<Vec> ResidentScope::vectors() const {
  std::vector<Vec> all = attached_vectors();
  all.erase(std::remove_if(all.begin(), all.end(), [&](Vec vector) { return !has(vector); }), all.end());
  return all;
}

void ResidentScope::agree_on_copies() const {
  if (device().group().size() == 1) return;
  const std::vector<Vec> all = vectors();
  std::vector<Complex> only_on_host(all.size());
  std::transform(all.begin(), all.end(), only_on_host.begin(),
                 [](Vec vector) { return find_attached(vector)->current == Offload::host ? 1 : 0; });
  only_on_host = device().group().members().sum(only_on_host);
  for (std::size_t k = 0; k < all.size(); ++k) {
    if (only_on_host[k] != Complex()) bring_to_host(all[k]);
  }
}

bool ResidentScope::attach(Vec vector, Owner owner) {
  if (is_shared() && !has(vector) && !device().group().on(comm_of(vector))) return false;
  if (awaits_device(vector)) find_attached(vector)->pool = pool_for(vector);
  if (has(vector)) {
    Owner &known = find_attached(vector)->owner;
    if (known == Owner::unknown) known = owner;
    return true;
  }
  if (why_not_resident(vector)) return false;
  if (find_attached(vector)) detach_vector(vector);  // from another device
  attach_vector(vector, {pool_for(vector), owner, depth_});
  return true;
}

void ResidentScope::attach_duplicate(Vec parent, Vec child) {
  ResidentScope *scope = innermost_scope;
  if (!scope || scope->is_suspended || !scope->has(parent)) return;
  scope->attach(child, scope->takes_new_vectors ? Owner::solver : Owner::unknown);
}

void ResidentScope::claim(Vec vector) const {
  DeviceVec *state = find_attached(vector);
  if (takes_new_vectors && state && state->owner == Owner::unknown) state->owner = Owner::solver;
}

void ResidentScope::release() const {
  std::exception_ptr failure;
  for (Vec vector : attached_vectors()) {
    DeviceVec &state = *find_attached(vector);
    if (state.owner == Owner::solver) {
      if (!enclosing_) state.open_arrays = 0;  // an error may have left one open
    } else if (state.depth >= depth_) {
      try {
        detach_vector(vector);
      } catch (...) {
        failure = std::current_exception();
        if (state.pool->device().is_lost()) discard_device_copy(vector);
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

DeviceVec &ResidentScope::allocated(Vec vector) {
  DeviceVec &state = *find_attached(vector);
  if (!state.data) state.data = state.pool->take();
  return state;
}

Vector ResidentScope::read(Vec vector) const {
  DeviceVec &state = allocated(vector);
  if (state.current == Offload::zero) {
    if (device().is_here()) combine({}, state.data);
    state.current = Offload::device;
  } else if (state.current == Offload::host) {
    upload_host_copy(vector, device());
    if (!is_open_on_host(state)) state.current = Offload::both;
  }
  return state.data;
}

void ResidentScope::note_written(Vec vector, Offload current) const {
  DeviceVec &state = *find_attached(vector);
  state.current = current;
  for (Vec view : state.views) check(PetscObjectStateIncrease(as_object(view)));  // PETSc keeps norms by that
  claim(vector);
  if (is_open_on_host(state)) bring_to_host(vector);
}

}  // namespace gpupc
