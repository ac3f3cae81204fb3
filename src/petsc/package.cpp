// Loading, registration, logging and finalization.
#include "petsc/package.hpp"

#include <iostream>

#include "base/phase.hpp"
#include "gpupc.h"
#include "petsc/pc/outer_types.hpp"
#include "petsc/pc/pc.hpp"
#include "petsc/resident/solve.hpp"

namespace gpupc {
namespace {

constexpr auto phases = static_cast<std::size_t>(Phase::count);
constexpr std::array<const char *, phases> event_names{
    "GPUPCBuild",    "GPUPCAnalysis",  "GPUPCMatToDev", "GPUPCFactor",  "GPUPCInvert",    "GPUPCPack",
    "GPUPCVecToDev", "GPUPCVecToHost", "GPUPCHalo",     "GPUPCProbe",   "GPUPCAggregate", "GPUPCProlongator",
    "GPUPCGalerkin", "GPUPCCoarseInv", "GPUPCDecouple", "GPUPCMatching"};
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
    Device::close_all();
  });
}

std::string describe_build(int major, int minor, bool complex, std::size_t index_bytes) {
  return concat("PETSc ", major, ".", minor, complex ? " (complex, " : " (real, ", 8 * index_bytes, "-bit indices)");
}

// Until it has been started, PETSc drops the message of an error.
void require_started_petsc() {
  if (PETSC_COMM_WORLD != MPI_COMM_NULL) return;
  std::cerr
      << "The PETSc that libgpupc is linked with has not been started. Call PetscInitialize() first; if the "
         "program did, it has a PETSc of its own, as when that is linked statically, and gpupc needs a shared one\n";
  throw PetscFailure(PETSC_ERR_SUP);
}

// The running PETSc's integers and booleans may be wider than those of our headers. So each result gets zeroed room
// for the widest, of which a narrower one fills the low end.
void require_own_petsc() {
  std::array<std::int64_t, 2> version{};
  check(PetscGetVersionNumber(reinterpret_cast<PetscInt *>(&version[0]), reinterpret_cast<PetscInt *>(&version[1]),
                              nullptr, nullptr));
  PetscDataType scalar = PETSC_DATATYPE_UNKNOWN, index = PETSC_DATATYPE_UNKNOWN;
  std::array<PetscBool, 4> found{};
  std::size_t index_bytes = 0;
  check(PetscDataTypeFromString("scalar", &scalar, found.data()));
  check(PetscDataTypeFromString("int", &index, found.data()));
  check(PetscDataTypeGetSize(index, &index_bytes));
  const std::string running =
      describe_build(static_cast<int>(version[0]), static_cast<int>(version[1]), scalar == PETSC_COMPLEX, index_bytes);
  const std::string built = describe_build(PETSC_VERSION_MAJOR, PETSC_VERSION_MINOR, complex_scalars, sizeof(PetscInt));
  if (running == built) return;
  throw Error(Cause::unsupported, concat("This libgpupc was built for ", built, ", but the program runs ", running,
                                         ". Build it again with PETSC_DIR and PETSC_ARCH set to the program's PETSc"));
}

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
  reach_into_outer_types();
  initialized = true;
}

long vector_transfers() { return transfers; }

}  // namespace gpupc

using namespace gpupc;

PetscErrorCode PCCreate_GPUILU(PC pc) {
  return guarded([&] { create(pc, Method::ilu); });
}

PetscErrorCode PCCreate_GPUICC(PC pc) {
  return guarded([&] { create(pc, Method::icc); });
}

PetscErrorCode PCCreate_GPUILUT(PC pc) {
  return guarded([&] { create(pc, Method::ilut); });
}

PetscErrorCode PCCreate_GPUISAI(PC pc) {
  return guarded([&] { create(pc, Method::isai); });
}

PetscErrorCode PCCreate_GPUJACOBI(PC pc) {
  return guarded([&] { create(pc, Method::jacobi); });
}

PetscErrorCode PCCreate_GPUAMG(PC pc) {
  return guarded([&] { create(pc, Method::amg); });
}

PetscErrorCode PCCreate_GPUCPR(PC pc) {
  return guarded([&] { create(pc, Method::cpr); });
}

PetscErrorCode GPUPCRegisterAll() {
  return guarded([] {
    // Here and not only with the first PC, because -log_view needs the same events on all ranks.
    initialize_package();
    check(PCRegister(PCGPUILU, PCCreate_GPUILU));
    check(PCRegister(PCGPUICC, PCCreate_GPUICC));
    check(PCRegister(PCGPUILUT, PCCreate_GPUILUT));
    check(PCRegister(PCGPUISAI, PCCreate_GPUISAI));
    check(PCRegister(PCGPUJACOBI, PCCreate_GPUJACOBI));
    check(PCRegister(PCGPUAMG, PCCreate_GPUAMG));
    check(PCRegister(PCGPUCPR, PCCreate_GPUCPR));
  });
}

// PETSc derives this name from the library's file name.
GPUPC_EXTERN PetscErrorCode PetscDLLibraryRegister_gpupc() { return GPUPCRegisterAll(); }
