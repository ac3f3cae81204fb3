// PETSc's vector operations for adopted vectors. Each runs on the device if all its vectors can, and otherwise
// through the vector's own operation, which reaches the values through the host-access hooks.
#include <numeric>

#include "petsc/mirror.hpp"

namespace gpupc {
namespace {

struct VecTerm {
  PetscScalar factor;
  Vec vector;
};

Complex to_complex(PetscScalar value) { return {PetscRealPart(value), PetscImaginaryPart(value)}; }

PetscScalar to_scalar(Complex value) {
#if defined(PETSC_USE_COMPLEX)
  return {value.real(), value.imag()};
#else
  return value.real();
#endif
}

void log_flops(Vec vector, double per_entry) { check(PetscLogFlops(per_entry * static_cast<double>(vector->map->n))); }

// Runs `body` if `adoption` is not null, and otherwise the operation that the vector had.
template <auto operation, class Body, class... Arguments>
void dispatch(Adoption *adoption, const Body &body, Vec self, Arguments... arguments) {
  if (adoption) return body(*adoption);
  check((base_operations(self).*operation)(self, arguments...));
}

// For operations that PETSc's interface function does itself when the table has no entry.
template <class Entry, class Fallback>
void without(Entry &entry, const Fallback &fallback) {
  const Entry ours = std::exchange(entry, nullptr);
  const PetscErrorCode code = fallback();
  entry = ours;
  check(code);
}

void combine_on(Adoption &adoption, Vec w, std::initializer_list<VecTerm> terms, PetscScalar constant = 0) {
  Combination sum{{}, to_complex(constant)};
  Term *next = sum.terms.data();
  for (const VecTerm &term : terms) {
    if (term.factor != PetscScalar(0)) *next++ = {to_complex(term.factor), adoption.read(term.vector)};
  }
  adoption.write(w, [&](const Buffer &to) { adoption.space().combine(sum, to); });
  log_flops(w, 2.0 * std::max<double>(0, static_cast<double>(terms.size()) - 1));
}

// w = constant + terms, for an operation whose `operands` are all its vectors.
template <auto operation, class... Arguments>
PetscErrorCode combine(std::initializer_list<Vec> operands, Vec w, std::initializer_list<VecTerm> terms,
                       PetscScalar constant, Arguments... arguments) {
  return guarded([&] {
    dispatch<operation>(
        Adoption::of(operands), [&](Adoption &adoption) { combine_on(adoption, w, terms, constant); }, arguments...);
  });
}

PetscErrorCode set(Vec x, PetscScalar a) { return combine<&_VecOps::set>({x}, x, {}, a, x, a); }
PetscErrorCode scale(Vec x, PetscScalar a) { return combine<&_VecOps::scale>({x}, x, {{a, x}}, 0, x, a); }
PetscErrorCode copy(Vec x, Vec y) { return combine<&_VecOps::copy>({x, y}, y, {{1, x}}, 0, x, y); }
PetscErrorCode axpy(Vec y, PetscScalar a, Vec x) {
  return combine<&_VecOps::axpy>({x, y}, y, {{1, y}, {a, x}}, 0, y, a, x);
}
PetscErrorCode aypx(Vec y, PetscScalar a, Vec x) {
  return combine<&_VecOps::aypx>({x, y}, y, {{1, x}, {a, y}}, 0, y, a, x);
}
PetscErrorCode axpby(Vec y, PetscScalar a, PetscScalar b, Vec x) {
  return combine<&_VecOps::axpby>({x, y}, y, {{a, x}, {b, y}}, 0, y, a, b, x);
}
PetscErrorCode waxpy(Vec w, PetscScalar a, Vec x, Vec y) {
  return combine<&_VecOps::waxpy>({w, x, y}, w, {{1, y}, {a, x}}, 0, w, a, x, y);
}
PetscErrorCode axpbypcz(Vec z, PetscScalar a, PetscScalar b, PetscScalar c, Vec x, Vec y) {
  return combine<&_VecOps::axpbypcz>({x, y, z}, z, {{a, x}, {b, y}, {c, z}}, 0, z, a, b, c, x, y);
}

PetscErrorCode shift(Vec x, PetscScalar a) {
  return guarded([&] {
    if (Adoption *adoption = Adoption::of({x})) {
      combine_on(*adoption, x, {{1, x}}, a);
      check(PetscObjectStateIncrease(object(x)));
    } else {
      without(x->ops->shift, [&] { return VecShift(x, a); });
    }
  });
}

PetscErrorCode swap(Vec x, Vec y) {
  const auto on_device = [&](Adoption &adoption) {
    const Buffer old_x = adoption.read(x), old_y = adoption.read(y);
    adoption.write(x, [&](Buffer &to) { to = old_y; });
    adoption.write(y, [&](Buffer &to) { to = old_x; });
  };
  return guarded([&] { dispatch<&_VecOps::swap>(Adoption::of({x, y}), on_device, x, y); });
}

PetscErrorCode pointwise_multiply(Vec w, Vec x, Vec y) {
  const auto on_device = [&](Adoption &adoption) {
    const Buffer first = adoption.read(x), second = adoption.read(y);
    adoption.write(w, [&](const Buffer &to) { adoption.space().multiply_entries(first, second, to); });
    log_flops(w, 1);
  };
  return guarded([&] { dispatch<&_VecOps::pointwisemult>(Adoption::of({w, x, y}), on_device, w, x, y); });
}

PetscErrorCode maxpy(Vec y, PetscInt count, const PetscScalar *factors, Vec *x) {
  const auto on_device = [&](Adoption &adoption) {
    std::vector<Term> terms(count);
    for (PetscInt k = 0; k < count; ++k) terms[k] = {to_complex(factors[k]), adoption.read(x[k])};
    adoption.read(y);
    adoption.write(y, [&](const Buffer &to) { adoption.space().add_many(terms, to); });
    log_flops(y, 2.0 * static_cast<double>(count));
  };
  return guarded([&] { dispatch<&_VecOps::maxpy>(Adoption::of({y}, count, x), on_device, y, count, factors, x); });
}

template <class Number>
void reduce(Vec vector, Number *values, PetscInt count, MPI_Op operation = MPI_SUM) {
  if (vector->map->size == 1) return;
  const auto reals = static_cast<int>(count) * (complex_scalars && std::is_same_v<Number, PetscScalar> ? 2 : 1);
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, values, reals, MPIU_REAL, operation, comm_of(vector)));
}

template <auto operation, bool conjugated, bool global>
PetscErrorCode dot(Vec x, Vec y, PetscScalar *result) {
  const auto on_device = [&](Adoption &adoption) {
    *result = to_scalar(adoption.space().dot(adoption.read(x), adoption.read(y), conjugated));
    if (global) reduce(x, result, 1);
    log_flops(x, 2);
  };
  return guarded([&] { dispatch<operation>(Adoption::of({x, y}), on_device, x, y, result); });
}

template <auto operation, bool conjugated, bool global>
PetscErrorCode dot_many(Vec x, PetscInt count, const Vec *y, PetscScalar *results) {
  const auto on_device = [&](Adoption &adoption) {
    std::vector<Buffer> others(count);
    for (PetscInt k = 0; k < count; ++k) others[k] = adoption.read(y[k]);
    const std::vector<Complex> sums = adoption.space().dot_many(adoption.read(x), others, conjugated);
    std::transform(sums.begin(), sums.end(), results, to_scalar);
    if (global) reduce(x, results, count);
    log_flops(x, 2.0 * static_cast<double>(count));
  };
  return guarded([&] { dispatch<operation>(Adoption::of({x}, count, y), on_device, x, count, y, results); });
}

template <auto operation, bool global>
PetscErrorCode norm(Vec x, NormType type, PetscReal *result) {
  const auto on_device = [&](Adoption &adoption) {
    const Buffer data = adoption.read(x);
    const bool both = type == NORM_1_AND_2, euclidean = both || type == NORM_2 || type == NORM_FROBENIUS;
    if (both || !euclidean) {
      const auto [sum, largest] = adoption.space().magnitudes(data);
      result[0] = type == NORM_INFINITY ? largest : sum;
    }
    if (euclidean) result[both] = adoption.space().squared_norm(data);
    if (global) reduce(x, result, both ? 2 : 1, type == NORM_INFINITY ? MPI_MAX : MPI_SUM);
    if (euclidean) result[both] = std::sqrt(result[both]);
    log_flops(x, 2);
  };
  return guarded([&] { dispatch<operation>(Adoption::of({x}), on_device, x, type, result); });
}

PetscErrorCode dot_and_norm(Vec x, Vec y, PetscScalar *product, PetscScalar *squared_norm) {
  return guarded([&] {
    if (Adoption *adoption = Adoption::of({x, y})) {
      const SumPair sums = adoption->space().dot_and_norm(adoption->read(x), adoption->read(y), true);
      std::array<PetscScalar, 2> both{to_scalar(sums[0]), to_scalar(sums[1])};
      reduce(x, both.data(), 2);
      *product = both[0], *squared_norm = both[1];
      log_flops(x, 4);
    } else {
      PetscReal real_norm = 0;
      without(x->ops->dotnorm2, [&] { return VecDotNorm2(x, y, product, &real_norm); });
      *squared_norm = real_norm;
    }
  });
}

// PETSc adds the ranks' sums itself.
PetscErrorCode sum(Vec x, PetscScalar *result) {
  return guarded([&] {
    if (Adoption *adoption = Adoption::of({x})) {
      *result = to_scalar(adoption->space().dot_and_norm(adoption->read(x), {}, false)[0]);
      return;
    }
    const PetscScalar *values = nullptr;
    check(VecGetArrayRead(x, &values));
    *result = std::accumulate(values, values + x->map->n, PetscScalar(0));
    check(VecRestoreArrayRead(x, &values));
  });
}

}  // namespace

void install_device_operations(_VecOps &operations) {
  operations.set = set;
  operations.scale = scale;
  operations.shift = shift;
  operations.copy = copy;
  operations.swap = swap;
  operations.axpy = axpy;
  operations.aypx = aypx;
  operations.axpby = axpby;
  operations.waxpy = waxpy;
  operations.axpbypcz = axpbypcz;
  operations.maxpy = maxpy;
#if GPUPC_HAS_MAXPBY
  operations.maxpby = nullptr;  // PETSc then scales and calls maxpy
#endif
  operations.pointwisemult = pointwise_multiply;
  operations.dot = dot<&_VecOps::dot, true, true>;
  operations.tdot = dot<&_VecOps::tdot, false, true>;
  operations.dot_local = dot<&_VecOps::dot_local, true, false>;
  operations.tdot_local = dot<&_VecOps::tdot_local, false, false>;
  operations.mdot = dot_many<&_VecOps::mdot, true, true>;
  operations.mtdot = dot_many<&_VecOps::mtdot, false, true>;
  operations.mdot_local = dot_many<&_VecOps::mdot_local, true, false>;
  operations.mtdot_local = dot_many<&_VecOps::mtdot_local, false, false>;
  operations.norm = norm<&_VecOps::norm, true>;
  operations.norm_local = norm<&_VecOps::norm_local, false>;
  operations.dotnorm2 = dot_and_norm;
  operations.sum = sum;
}

}  // namespace gpupc
