#include "petsc/pc/edge_functions.hpp"

#include "gpupc.h"

namespace gpupc {
namespace {

constexpr const char *gradient_name = "PCHYPRESetDiscreteGradient_C";
constexpr const char *edge_vectors_name = "PCHYPRESetEdgeConstantVectors_C";
constexpr const char *coordinates_name = "PCSetCoordinates_C";

// As elsewhere in PETSc, other types ignore the call.
PetscErrorCode change_edge_data(PC pc, const std::function<void(EdgeData &)> &change) {
  return guarded([&] {
    Context *context = find_context(pc);
    if (!context || !context->method.has(Feature::edges)) return;
    change(context->edge_data);
    require_setup(pc);
  });
}

PetscErrorCode set_coordinates(PC pc, PetscInt dimension, PetscInt points, PetscReal *coordinates) {
  return change_edge_data(pc, [&](EdgeData &data) { data.set_coordinates(dimension, points, coordinates); });
}

}  // namespace

void compose_edge_functions(PC pc) {
  if (!context_of(pc).method.has(Feature::edges)) return;
  check(PetscObjectComposeFunction(as_object(pc), gradient_name, PCGPUAMSSetDiscreteGradient));
  check(PetscObjectComposeFunction(as_object(pc), edge_vectors_name, PCGPUAMSSetEdgeConstantVectors));
  check(PetscObjectComposeFunction(as_object(pc), coordinates_name, set_coordinates));
}

void remove_edge_functions(PC pc) {
  for (const char *name : {gradient_name, edge_vectors_name, coordinates_name}) {
    check(PetscObjectComposeFunction(as_object(pc), name, nullptr));
  }
}

}  // namespace gpupc

using namespace gpupc;

PetscErrorCode PCGPUAMSSetDiscreteGradient(PC pc, Mat gradient) {
  return change_edge_data(pc, [&](EdgeData &data) { data.set_gradient(gradient); });
}

PetscErrorCode PCGPUAMSSetEdgeConstantVectors(PC pc, Vec x, Vec y, Vec z) {
  return change_edge_data(pc, [&](EdgeData &data) { data.set_edge_vectors(x, y, z); });
}
