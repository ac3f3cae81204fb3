// Private members of Vec that are used here:
// - ops, whose entries for host access are replaced, and petscnative, which says that `data` starts with the array;
// - data, for that array, since VecGetArray would call the hooks. A work vector has none at first.
#include "petsc/resident/device_vec.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/bulk_array.hpp"
#include "petsc/resident/hidden_members.hpp"
#include "petsc/resident/scope.hpp"
#include "petsc/resident/vec_operations.hpp"
#include "petsc/resident/work_vectors.hpp"

namespace gpupc {
namespace {

// An attached vector, or one of its views.
struct Patched {
  _VecOps base;
  Vec whole;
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

// The attached vector and all its views.
std::vector<Vec> forms_of(Vec vector) {
  std::vector<Vec> forms = shared_state(vector).views;
  forms.push_back(whole_of(vector));
  return forms;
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

// The array itself, current or not, of any vector but a nest. A work vector gets it now, if it has none.
PetscScalar *host_array(Vec vector) {
  PetscScalar *const &array = *static_cast<PetscScalar **>(vector->data);
  if (!array && vector->map->n > 0) {
    PetscScalar *allocated = nullptr;
    check(PetscCalloc1(vector->map->n, &allocated));
    call_unpatched<&_VecOps::replacearray>(vector, allocated);
  }
  return array;
}

// Calls visit(an entry of one of the nest's blocks, its place among this rank's entries of the nest).
template <class Visit>
void for_each_nested_entry(Vec vector, const NestedVectorMembers &nest, const Visit &visit) {
  for (PetscInt k = 0; k < nest.count; ++k) {
    const ReadIndices places(nest.places[k]);
    PetscScalar *entries = host_array(nest.blocks[k]);
    for (PetscInt i = 0; i < nest.blocks[k]->map->n; ++i) visit(entries[i], places.data()[i] - vector->map->rstart);
  }
}

// Runs fill(an array), which must set all of this rank's entries.
template <class Fill>
void overwrite_host_copy(Vec vector, const Fill &fill) {
  const NestedVectorMembers *nest = members_of_nest(vector);
  if (!nest) return fill(host_array(vector));
  BulkArray<PetscScalar> flat(vector->map->n);
  fill(flat.data());
  for_each_nested_entry(vector, *nest, [&](PetscScalar &entry, PetscInt place) { entry = flat[place]; });
}

enum class Access { read, change, overwrite };

void update_host(Vec whole, DeviceVec &state, Access access) {
  // The solve that lost the device has ended in an error, and the next one does not need these values.
  const bool is_lost =
      state.owner == Owner::solver && state.current == Offload::device && state.pool->device().is_lost();
  if (is_lost) state.current = Offload::zero;
  if (access != Access::overwrite && state.current == Offload::device) {
    overwrite_host_copy(whole, [&](PetscScalar *to) { state.pool->device().download(state.data, to, whole->map->n); });
  } else if (access != Access::overwrite && state.current == Offload::zero) {
    overwrite_host_copy(whole, [&](PetscScalar *to) { std::fill_n(to, whole->map->n, 0); });
  }
  const bool device_is_current = state.current == Offload::device || state.current == Offload::both;
  state.current = access == Access::read && device_is_current ? Offload::both : Offload::host;
}

DeviceVec &on_host(Vec vector, Access access) {
  DeviceVec &state = shared_state(vector);
  // To overwrite one block of a nest leaves the others.
  if (access == Access::overwrite && members_of_nest(whole_of(vector))) access = Access::change;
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
}

void install_lifetime(_VecOps &operations) {
  operations.duplicate = duplicate;
  operations.duplicatevecs = duplicate_many;
  operations.destroy = destroy;
}

bool is_plain(Vec vector) {
  return vector->petscnative && !vector->ops->getarray && has_stock_operations(*vector->ops);
}

std::optional<std::string> why_not_plain(Vec vector) {
  const std::string type = type_of(vector);
  if (type != VECSEQ && type != VECMPI) return "the vectors' type is " + type;
  Vec local_form = local_form_of(vector);
  if (!is_plain(vector) || (local_form && !is_plain(local_form))) return "the vectors have operations of their own";
  return std::nullopt;
}

std::optional<std::string> why_nest_is_not_resident(Vec vector, const NestedVectorMembers &nest) {
  if (!has_stock_operations(*vector->ops)) return "the vectors have operations of their own";
  for (PetscInt k = 0; k < nest.count; ++k) {
    if (const auto reason = why_not_plain(nest.blocks[k])) return "inside a nest, " + *reason;
    PetscInt lowest = 0, highest = 0;
    check(ISGetMinMax(nest.places[k], &lowest, &highest));
    const bool is_local = lowest > highest || (lowest >= vector->map->rstart && highest < vector->map->rend);
    if (!is_local) return "a nested vector has entries of its blocks on other ranks";
  }
  return std::nullopt;
}

std::vector<Vec> views_of(Vec vector) {
  std::vector<Vec> views;
  const auto add_local_form = [&](Vec ghosted) {
    if (Vec local_form = local_form_of(ghosted)) views.push_back(local_form);
  };
  add_local_form(vector);
  const NestedVectorMembers *nest = members_of_nest(vector);
  for (PetscInt k = 0; nest && k < nest->count; ++k) {
    views.push_back(nest->blocks[k]);
    add_local_form(nest->blocks[k]);
  }
  return views;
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
  const NestedVectorMembers *nest = members_of_nest(vector);
  return nest ? why_nest_is_not_resident(vector, *nest) : why_not_plain(vector);
}

// A nest's own operations reach its entries only through its blocks.
DeviceVec &attach_vector(Vec vector, DeviceVec state) {
  state.views = views_of(vector);
  const auto patch = [&](Vec form) {
    registry().patched.emplace(form, Patched{*form->ops, vector});
    if (form->petscnative) install_host_access(*form->ops);
    install_lifetime(*form->ops);
  };
  patch(vector);
  std::for_each(state.views.begin(), state.views.end(), patch);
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

void upload_host_copy(Vec vector, const SharedDevice &device) {
  const Vector &to = registry().attached.at(vector).data;
  const NestedVectorMembers *nest = members_of_nest(vector);
  if (!nest) return device.upload(to, host_array(vector), vector->map->n);
  BulkArray<PetscScalar> flat(vector->map->n);
  for_each_nested_entry(vector, *nest, [&](PetscScalar entry, PetscInt place) { flat[place] = entry; });
  device.upload(to, flat.data(), vector->map->n);
}

const _VecOps &base_operations(Vec vector) { return registry().patched.at(vector).base; }

long forced_downloads() { return registry().forced_downloads; }

}  // namespace gpupc
