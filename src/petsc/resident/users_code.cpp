#include "petsc/resident/users_code.hpp"

#include "petsc/resident/scope.hpp"

namespace gpupc {
namespace {

long runs = 0;

}  // namespace

long users_code_runs() { return runs; }

void note_users_code() {
  const ResidentScope *scope = ResidentScope::innermost();
  if (!scope || !scope->is_solving || scope->in_users_code) ++runs;
}

UsersCode::UsersCode() {
  ResidentScope *scope = ResidentScope::innermost();
  if (!scope) return;
  in_users_code_.emplace(scope->in_users_code);
  for (Vec vector : attached_vectors()) {
    if (find_attached(vector)->owner == Owner::caller) open_on_host(vector);
  }
}

UsersCode::~UsersCode() { ++runs; }

void run_users_code(const std::function<void()> &code) {
  const UsersCode users_code;
  ResidentScope *scope = ResidentScope::innermost();
  if (!scope || !scope->is_shared()) return code();
  for (Vec vector : scope->vectors()) {
    const DeviceVec &state = *find_attached(vector);
    if (state.owner != Owner::solver) open_on_host(vector);
    if (state.current == Offload::device) read_on_host(vector);
  }
  const Raised on_the_host(scope->is_suspended);
  scope->device().group().whole()->all()->together(code);
  scope->agree_on_copies();
}

}  // namespace gpupc
