// Private members of Vec that are used here:
// - ops, whose entries for host access are replaced, and petscnative, which says that `data` starts with the array;
// - data, for that array, since VecGetArray would call the hooks. A work vector has none at first.
#include "petsc/resident/device_vec.hpp"

#include <unordered_map>

#include "petsc/resident/scope.hpp"
#include "petsc/resident/vec_operations.hpp"
#include "petsc/resident/work_vectors.hpp"

namespace gpupc {
namespace {

// An attached vector, or the local form of a ghosted one. The two share their host memory, and so their state.
struct Patched {
  _VecOps base;
  Vec whole;
  Vec local_form;  // null without ghosts
};

// Composed objects would not do, as VecDuplicate shares them.
struct Registry {
  std::unordered_map<Vec, DeviceVec> attached;
  std::unordered_map<Vec, Patched> patched;
  long forced_downloads = 0, attachments = 0;
};

// Never destroyed, like the devices.
Registry &registry() {
  static auto *one = new Registry;
  return *one;
}

Vec whole_of(Vec vector) { return registry().patched.at(vector).whole; }
DeviceVec &shared_state(Vec vector) { return registry().attached.at(whole_of(vector)); }

// The vector, and the other one that shares its memory.
std::vector<Vec> forms_of(Vec vector) {
  const Patched &patched = registry().patched.at(vector);
  if (!patched.local_form) return {patched.whole};
  return {patched.whole, patched.local_form};
}

enum class Access { read, change, overwrite };

void update_host(Vec whole, DeviceVec &state, Access access) {
  // The solve that lost the device has ended in an error, and the next one does not need these values.
  const bool is_lost =
      state.owner == Owner::solver && state.current == Offload::device && state.pool->device().is_lost();
  if (is_lost) state.current = Offload::zero;
  if (access != Access::overwrite) {
    if (state.current == Offload::device) {
      state.pool->device().download(state.data, host_array(whole), whole->map->n);
    }
    if (state.current == Offload::zero) std::fill_n(host_array(whole), whole->map->n, 0);
  }
  const bool device_is_current = state.current == Offload::device || state.current == Offload::both;
  state.current = access == Access::read && device_is_current ? Offload::both : Offload::host;
}

DeviceVec &on_host(Vec vector, Access access) {
  DeviceVec &state = shared_state(vector);
  if (state.current == Offload::device && access != Access::overwrite) ++registry().forced_downloads;
  update_host(whole_of(vector), state, access);
  return state;
}

void drop_device_copy(Vec whole) {
  DeviceVec &state = registry().attached.at(whole);
  if (state.pool) state.pool->give_back(std::move(state.data));
  for (Vec form : forms_of(whole)) {
    *form->ops = base_operations(form);
    registry().patched.erase(form);
  }
  registry().attached.erase(whole);
}

// Puts a vector's own operations back for a scope. Some of them copy or inspect the table, and the local form's too.
class Unpatched {
 public:
  explicit Unpatched(Vec vector) {
    for (Vec form : forms_of(vector)) ours_.emplace_back(form, std::exchange(*form->ops, base_operations(form)));
  }
  ~Unpatched() {
    for (const auto &[form, operations] : ours_) *form->ops = operations;
  }
  Unpatched(const Unpatched &) = delete;
  Unpatched &operator=(const Unpatched &) = delete;

 private:
  std::vector<std::pair<Vec, _VecOps>> ours_;
};

template <auto operation, class... Arguments>
void call_unpatched(Vec vector, Arguments... arguments) {
  const Unpatched own_table(vector);
  check((vector->ops[0].*operation)(vector, arguments...));
}

template <Access access, class Array>
PetscErrorCode get_array(Vec vector, Array *array) {
  return guarded([&] {
    DeviceVec &state = on_host(vector, access);
    if (access != Access::read) ++state.open_arrays;
    *array = host_array(vector);
    const ResidentScope *scope = ResidentScope::innermost();
    const bool may_keep_the_array = scope && scope->in_users_code && !scope->is_shared();
    if (may_keep_the_array && state.owner == Owner::unknown) state.owner = Owner::caller;
    // Outside a solve, a vector of the caller's is still here only because its download failed then.
    if (!scope && state.owner != Owner::solver) drop_device_copy(whole_of(vector));
  });
}

// The array may have been opened before the vector was attached.
void close_array(Vec vector) {
  int &open_arrays = shared_state(vector).open_arrays;
  if (open_arrays > 0) --open_arrays;
}

PetscErrorCode restore_array(Vec vector, PetscScalar **) {
  return guarded([&] { close_array(vector); });
}

// A subvector may share host memory with its parent, so it counts as an open array.
PetscErrorCode get_subvector(Vec vector, IS indices, Vec *part) {
  return guarded([&] {
    ++on_host(vector, Access::change).open_arrays;
    const Unpatched own_table(vector);
    check(VecGetSubVector(vector, indices, part));
  });
}

PetscErrorCode restore_subvector(Vec vector, IS indices, Vec *part) {
  return guarded([&] {
    on_host(vector, Access::change);
    close_array(vector);
    const Unpatched own_table(vector);
    check(VecRestoreSubVector(vector, indices, part));
  });
}

// For operations that change which memory the vector uses.
template <auto operation, class... Arguments>
PetscErrorCode on_host_memory(Vec vector, Arguments... arguments) {
  return guarded([&] {
    on_host(vector, Access::change);
    call_unpatched<operation>(vector, arguments...);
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
    const ResidentScope *scope = ResidentScope::innermost();
    const bool for_a_solver = shared_state(vector).owner == Owner::solver || (scope && scope->takes_new_vectors);
    if (for_a_solver && count > 0 && is_model_for_work_vectors(vector)) {
      check(PetscCalloc1(count, children));
      for (PetscInt k = 0; k < count; ++k) (*children)[k] = work_vector_like(vector);
      return;
    }
    call_unpatched<&_VecOps::duplicatevecs>(vector, count, children);
    for (PetscInt k = 0; k < count; ++k) ResidentScope::attach_duplicate(vector, (*children)[k]);
  });
}

PetscErrorCode destroy(Vec vector) {
  return guarded([&] {
    drop_device_copy(whole_of(vector));
    if (vector->ops->destroy) check(vector->ops->destroy(vector));
  });
}

void install_host_access(_VecOps &operations) {
  operations.getarray = get_array<Access::change>;
  operations.getarrayread = get_array<Access::read>;
  operations.getarraywrite = get_array<Access::overwrite>;
  operations.restorearray = restore_array;
  operations.getsubvector = get_subvector;
  operations.restoresubvector = restore_subvector;
  if (operations.placearray) operations.placearray = on_host_memory<&_VecOps::placearray>;
  if (operations.replacearray) operations.replacearray = on_host_memory<&_VecOps::replacearray>;
  if (operations.resetarray) operations.resetarray = on_host_memory<&_VecOps::resetarray>;
  operations.duplicate = duplicate;
  operations.duplicatevecs = duplicate_many;
  operations.destroy = destroy;
}

bool is_plain(Vec vector) {
  return vector->petscnative && !vector->ops->getarray && has_stock_operations(*vector->ops);
}

}  // namespace

Vec local_form_of(Vec vector) {
  if (type_of(vector) != VECMPI) return nullptr;
  Vec borrowed = nullptr;
  check(VecGhostGetLocalForm(vector, &borrowed));
  Vec local_form = borrowed;
  check(VecGhostRestoreLocalForm(vector, &borrowed));
  return local_form;
}

std::optional<std::string> why_not_resident(Vec vector) {
  if (find_attached(vector)) return std::nullopt;
  const std::string type = type_of(vector);
  if (type != VECSEQ && type != VECMPI) return "the vectors' type is " + type;
  Vec local_form = local_form_of(vector);
  if (!is_plain(vector) || (local_form && !is_plain(local_form))) return "the vectors have operations of their own";
  return std::nullopt;
}

DeviceVec &attach_vector(Vec vector, DeviceVec state) {
  Vec local_form = local_form_of(vector);
  for (Vec form : {vector, local_form}) {
    if (!form) continue;
    registry().patched.emplace(form, Patched{*form->ops, vector, local_form});
    install_host_access(*form->ops);
  }
  install_device_operations(*vector->ops);
  state.number = ++registry().attachments;
  return registry().attached.emplace(vector, std::move(state)).first->second;
}

DeviceVec *find_attached(Vec vector) {
  const auto found = registry().attached.find(vector);
  return found == registry().attached.end() ? nullptr : &found->second;
}

std::vector<Vec> attached_vectors() {
  std::vector<Vec> vectors;
  for (const auto &entry : registry().attached) vectors.push_back(entry.first);
  std::sort(vectors.begin(), vectors.end(),
            [](Vec left, Vec right) { return find_attached(left)->number < find_attached(right)->number; });
  return vectors;
}

void bring_to_host(Vec vector) { update_host(vector, registry().attached.at(vector), Access::change); }

void read_on_host(Vec vector) { on_host(vector, Access::read); }

void open_on_host(Vec vector) { on_host(vector, Access::change); }

void discard_device_copy(Vec vector) {
  DeviceVec &state = registry().attached.at(vector);
  if (state.current != Offload::zero) state.current = Offload::host;
  state.data = {};
  check(PetscObjectStateIncrease(as_object(vector)));
}

void detach_vector(Vec vector) {
  bring_to_host(vector);
  drop_device_copy(vector);
}

void detach_all_vectors() {
  for (Vec vector : attached_vectors()) drop_device_copy(vector);
}

PetscScalar *host_array(Vec vector) {
  PetscScalar *const &array = *static_cast<PetscScalar **>(vector->data);
  if (!array && vector->map->n > 0) {
    PetscScalar *allocated = nullptr;
    check(PetscCalloc1(vector->map->n, &allocated));
    call_unpatched<&_VecOps::replacearray>(vector, allocated);
  }
  return array;
}

const _VecOps &base_operations(Vec vector) { return registry().patched.at(vector).base; }

long forced_downloads() { return registry().forced_downloads; }

}  // namespace gpupc
