// Loading, registration, logging and finalization.
#include "petsc/package.hpp"

#include <iostream>

#include "base/phase.hpp"
#include "base/threads.hpp"
#include "gpupc.h"
#include "petsc/own_petsc.hpp"
#include "petsc/pc/krylov_types.hpp"
#include "petsc/pc/outer_presolve.hpp"
#include "petsc/pc/pc.hpp"
#include "petsc/resident/solve.hpp"

namespace gpupc {
namespace {

constexpr auto phases = static_cast<std::size_t>(Phase::count);
constexpr std::array<const char *, phases> event_names{
    "GPUPCBuild",    "GPUPCAnalysis",  "GPUPCMatToDev", "GPUPCFactor",   "GPUPCInvert",    "GPUPCPack",
    "GPUPCVecToDev", "GPUPCVecToHost", "GPUPCHalo",     "GPUPCProbe",    "GPUPCAggregate", "GPUPCProlongator",
    "GPUPCGalerkin", "GPUPCCoarseInv", "GPUPCDecouple", "GPUPCMatching", "GPUPCMatCheck"};
std::array<PetscLogEvent, phases> events;
bool initialized = false;
long transfers = 0;

PetscErrorCode log_event(PetscLogEvent event, PhaseEdge edge) {
  return edge == PhaseEdge::begin ? PetscLogEventBegin(event, nullptr, nullptr, nullptr, nullptr)
                                  : PetscLogEventEnd(event, nullptr, nullptr, nullptr, nullptr);
}

void log_phase(Phase phase, PhaseEdge edge) {
  if (edge == PhaseEdge::begin && (phase == Phase::vector_upload || phase == Phase::vector_download)) ++transfers;
  static_cast<void>(log_event(events[static_cast<std::size_t>(phase)], edge));
}

PetscErrorCode finalize_package() {
  initialized = false;
  PhaseScope::listener = nullptr;
  return guarded([] {
    abandon_resident_solve();
    detach_all_vectors();
    Group::dissolve_all();
    Device::close_all();
  });
}

// Until it has been started, PETSc drops the message of an error.
void require_started_petsc() {
  if (PETSC_COMM_WORLD != MPI_COMM_NULL) return;
  std::cerr
      << "The PETSc that libgpupc is linked with has not been started. Call PetscInitialize() first; if the "
         "program did, it has a PETSc of its own, as when that is linked statically, and gpupc needs a shared one\n";
  throw PetscFailure(PETSC_ERR_SUP);
}

PetscErrorCode create_as(PC pc, const char *type) {
  return guarded([&] { create(pc, method_named(type)); });
}

// PCSetType names the type before it calls this.
PetscErrorCode create_by_type(PC pc) { return create_as(pc, as_object(pc)->type_name); }

}  // namespace

void initialize_package() {
  if (initialized) return;
  require_started_petsc();
  require_own_petsc();
  PetscClassId id = 0;
  check(PetscClassIdRegister("GPUPC", &id));
  for (std::size_t k = 0; k < phases; ++k) check(PetscLogEventRegister(event_names[k], id, &events[k]));
  check(PetscRegisterFinalize(finalize_package));
  PhaseScope::listener = log_phase;
  if (!mpi_allows_threads()) forbid_threads("MPI allows no more; start it with MPI_THREAD_FUNNELED");
  reach_into_krylov_types();
  reach_into_outer_types();
  initialized = true;
}

long vector_transfers() { return transfers; }

}  // namespace gpupc

using namespace gpupc;

PetscErrorCode PCCreate_GPUILU(PC pc) { return create_as(pc, PCGPUILU); }
PetscErrorCode PCCreate_GPUICC(PC pc) { return create_as(pc, PCGPUICC); }
PetscErrorCode PCCreate_GPUILUT(PC pc) { return create_as(pc, PCGPUILUT); }
PetscErrorCode PCCreate_GPUISAI(PC pc) { return create_as(pc, PCGPUISAI); }
PetscErrorCode PCCreate_GPUJACOBI(PC pc) { return create_as(pc, PCGPUJACOBI); }
PetscErrorCode PCCreate_GPUAMG(PC pc) { return create_as(pc, PCGPUAMG); }
PetscErrorCode PCCreate_GPUCPR(PC pc) { return create_as(pc, PCGPUCPR); }
PetscErrorCode PCCreate_GPUAMS(PC pc) { return create_as(pc, PCGPUAMS); }

PetscErrorCode GPUPCRegisterAll() {
  return guarded([] {
    // Here and not only with the first PC, because -log_view needs the same events on all ranks.
    initialize_package();
    for (const Method &method : all_methods()) check(PCRegister(method.name, create_by_type));
  });
}

// PETSc derives this name from the library's file name.
GPUPC_EXTERN PetscErrorCode PetscDLLibraryRegister_gpupc() { return GPUPCRegisterAll(); }
