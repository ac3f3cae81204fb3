// PETSc's vector operations for attached vectors. Each runs on the device if all its vectors can, and otherwise
// through the vector's own operation, which reaches the values through the host-access hooks.
#include "petsc/resident/vec_operations.hpp"

#include <algorithm>
#include <numeric>

#include "linalg/vector_operations.hpp"
#include "petsc/resident/scope.hpp"
#include "petsc/resident/stock_code.hpp"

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

// Runs `body` if `scope` is not null, and otherwise the operation that the vector had.
template <auto operation, class Body, class... Arguments>
void dispatch(ResidentScope *scope, const Body &body, Vec self, Arguments... arguments) {
  if (scope) return body(*scope);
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

// w = constant + the sum of the terms.
struct Combination {
  Vec w;
  std::initializer_list<VecTerm> terms;
  PetscScalar constant = 0;

  ResidentScope *find_scope() const {
    std::array<Vec, 3> operands{};
    std::transform(terms.begin(), terms.end(), operands.begin(), [](const VecTerm &term) { return term.vector; });
    return ResidentScope::of({w}, static_cast<PetscInt>(terms.size()), operands.data());
  }

  void run_in(ResidentScope &scope) const {
    std::array<Term, 3> on_device;
    auto next = on_device.begin();
    for (const VecTerm &term : terms) {
      if (term.factor != PetscScalar(0)) *next++ = {to_complex(term.factor), scope.read(term.vector)};
    }
    scope.write(w, [&](const Vector &to) { combine(on_device, to, to_complex(constant)); });
    log_flops(w, 2.0 * std::max<double>(0, static_cast<double>(terms.size()) - 1));
  }
};

// For an operation that is such a combination. `arguments` are its own, for the host.
template <auto operation, class... Arguments>
PetscErrorCode run(const Combination &combination, Arguments... arguments) {
  const auto on_device = [&](ResidentScope &scope) { combination.run_in(scope); };
  return guarded([&] { dispatch<operation>(combination.find_scope(), on_device, arguments...); });
}

PetscErrorCode set(Vec x, PetscScalar a) {
  if (a != PetscScalar(0)) return run<&_VecOps::set>({x, {}, a}, x, a);
  const auto on_device = [&](ResidentScope &scope) { scope.write_zero(x); };
  return guarded([&] { dispatch<&_VecOps::set>(ResidentScope::of({x}), on_device, x, a); });
}

PetscErrorCode scale(Vec x, PetscScalar a) { return run<&_VecOps::scale>({x, {{a, x}}}, x, a); }
PetscErrorCode copy(Vec x, Vec y) { return run<&_VecOps::copy>({y, {{1, x}}}, x, y); }
PetscErrorCode axpy(Vec y, PetscScalar a, Vec x) { return run<&_VecOps::axpy>({y, {{1, y}, {a, x}}}, y, a, x); }
PetscErrorCode aypx(Vec y, PetscScalar a, Vec x) { return run<&_VecOps::aypx>({y, {{1, x}, {a, y}}}, y, a, x); }
PetscErrorCode axpby(Vec y, PetscScalar a, PetscScalar b, Vec x) {
  return run<&_VecOps::axpby>({y, {{a, x}, {b, y}}}, y, a, b, x);
}
PetscErrorCode waxpy(Vec w, PetscScalar a, Vec x, Vec y) {
  return run<&_VecOps::waxpy>({w, {{1, y}, {a, x}}}, w, a, x, y);
}
PetscErrorCode axpbypcz(Vec z, PetscScalar a, PetscScalar b, PetscScalar c, Vec x, Vec y) {
  return run<&_VecOps::axpbypcz>({z, {{a, x}, {b, y}, {c, z}}}, z, a, b, c, x, y);
}

PetscErrorCode shift(Vec x, PetscScalar a) {
  return guarded([&] {
    if (ResidentScope *scope = ResidentScope::of({x})) {
      Combination{x, {{1, x}}, a}.run_in(*scope);
      check(PetscObjectStateIncrease(as_object(x)));
    } else {
      without(x->ops->shift, [&] { return VecShift(x, a); });
    }
  });
}

PetscErrorCode swap(Vec x, Vec y) {
  const auto on_device = [&](ResidentScope &scope) {
    const Vector old_x = scope.read(x), old_y = scope.read(y);
    scope.write(x, [&](Vector &to) { to = old_y; });
    scope.write(y, [&](Vector &to) { to = old_x; });
  };
  return guarded([&] { dispatch<&_VecOps::swap>(ResidentScope::of({x, y}), on_device, x, y); });
}

PetscErrorCode pointwise_multiply(Vec w, Vec x, Vec y) {
  const auto on_device = [&](ResidentScope &scope) {
    const Vector first = scope.read(x), second = scope.read(y);
    scope.write(w, [&](const Vector &to) { multiply_entries(first, second, to); });
    log_flops(w, 1);
  };
  return guarded([&] { dispatch<&_VecOps::pointwisemult>(ResidentScope::of({w, x, y}), on_device, w, x, y); });
}

PetscErrorCode maxpy(Vec y, PetscInt count, const PetscScalar *factors, Vec *x) {
  const auto on_device = [&](ResidentScope &scope) {
    std::vector<Term> terms(count);
    for (PetscInt k = 0; k < count; ++k) terms[k] = {to_complex(factors[k]), scope.read(x[k])};
    scope.read(y);
    scope.write(y, [&](const Vector &to) { add_many(terms, to); });
    log_flops(y, 2.0 * static_cast<double>(count));
  };
  return guarded([&] { dispatch<&_VecOps::maxpy>(ResidentScope::of({y}, count, x), on_device, y, count, factors, x); });
}

// Whether a reduction is over this rank's entries or over all. A group's owner counts all the group's as its own.
enum class Extent { local, global };

template <class Number>
void reduce(Vec vector, Number *values, PetscInt count, MPI_Op operation = MPI_SUM) {
  if (vector->map->size == 1) return;
  const auto reals = static_cast<int>(count) * (complex_scalars && std::is_same_v<Number, PetscScalar> ? 2 : 1);
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, values, reals, MPIU_REAL, operation, comm_of(vector)));
}

template <auto operation, Conjugate conjugate, Extent extent>
PetscErrorCode dot(Vec x, Vec y, PetscScalar *result) {
  const auto on_device = [&](ResidentScope &scope) {
    const Vector first = scope.read(x), second = scope.read(y);
    *result = scope.device().is_here() ? to_scalar(gpupc::dot(first, second, conjugate)) : 0;
    if (extent == Extent::global) reduce(x, result, 1);
    log_flops(x, 2);
  };
  return guarded([&] { dispatch<operation>(ResidentScope::of({x, y}), on_device, x, y, result); });
}

template <auto operation, Conjugate conjugate, Extent extent>
PetscErrorCode dot_many(Vec x, PetscInt count, const Vec *y, PetscScalar *results) {
  const auto on_device = [&](ResidentScope &scope) {
    std::vector<Vector> others(count);
    for (PetscInt k = 0; k < count; ++k) others[k] = scope.read(y[k]);
    const Vector first = scope.read(x);
    const std::vector<Complex> sums =
        scope.device().is_here() ? gpupc::dot_many(first, others, conjugate) : std::vector<Complex>(count);
    std::transform(sums.begin(), sums.end(), results, to_scalar);
    if (extent == Extent::global) reduce(x, results, count);
    log_flops(x, 2.0 * static_cast<double>(count));
  };
  return guarded([&] { dispatch<operation>(ResidentScope::of({x}, count, y), on_device, x, count, y, results); });
}

template <auto operation, Extent extent>
PetscErrorCode norm(Vec x, NormType type, PetscReal *result) {
  const auto on_device = [&](ResidentScope &scope) {
    const Vector data = scope.read(x);
    const auto over_ranks = [&](const auto &measure, MPI_Op how) {
      PetscReal value = scope.device().is_here() ? measure() : 0;
      if (extent == Extent::global) reduce(x, &value, 1, how);
      return value;
    };
    const auto norm_1 = [&] { return over_ranks([&] { return magnitudes(data).sum; }, MPI_SUM); };
    const auto norm_2 = [&] { return std::sqrt(over_ranks([&] { return squared_norm(data); }, MPI_SUM)); };
    switch (type) {
      case NORM_1: *result = norm_1(); break;
      case NORM_INFINITY: *result = over_ranks([&] { return magnitudes(data).largest; }, MPI_MAX); break;
      case NORM_1_AND_2:
        result[0] = norm_1();
        result[1] = norm_2();
        break;
      default: *result = norm_2();
    }
    log_flops(x, 2);
  };
  return guarded([&] { dispatch<operation>(ResidentScope::of({x}), on_device, x, type, result); });
}

PetscErrorCode dot_and_norm(Vec x, Vec y, PetscScalar *product, PetscScalar *norm_of_y) {
  return guarded([&] {
    if (ResidentScope *scope = ResidentScope::of({x, y})) {
      const Vector first = scope->read(x), second = scope->read(y);
      const DotAndNorm own = scope->device().is_here() ? gpupc::dot_and_norm(first, second) : DotAndNorm{};
      std::array<PetscScalar, 2> both{to_scalar(own.dot), own.squared_norm_of_y};
      reduce(x, both.data(), 2);
      *product = both[0];
      *norm_of_y = both[1];
      log_flops(x, 4);
    } else {
      PetscReal real_norm = 0;
      without(x->ops->dotnorm2, [&] { return VecDotNorm2(x, y, product, &real_norm); });
      *norm_of_y = real_norm;
    }
  });
}

// PETSc adds the ranks' sums itself.
PetscErrorCode sum(Vec x, PetscScalar *result) {
  return guarded([&] {
    if (ResidentScope *scope = ResidentScope::of({x})) {
      const Vector data = scope->read(x);
      *result = scope->device().is_here() ? to_scalar(gpupc::sum(data)) : 0;
      return;
    }
    const ReadVec values(x);
    *result = std::accumulate(values.data(), values.data() + x->map->n, PetscScalar(0));
  });
}

// Calls visit(entry of the table, what the device puts there) for each.
template <class Visit>
void for_each_device_operation(const Visit &visit) {
  visit(&_VecOps::set, set);
  visit(&_VecOps::scale, scale);
  visit(&_VecOps::shift, shift);
  visit(&_VecOps::copy, copy);
  visit(&_VecOps::swap, swap);
  visit(&_VecOps::axpy, axpy);
  visit(&_VecOps::aypx, aypx);
  visit(&_VecOps::axpby, axpby);
  visit(&_VecOps::waxpy, waxpy);
  visit(&_VecOps::axpbypcz, axpbypcz);
  visit(&_VecOps::maxpy, maxpy);
#if GPUPC_HAS_MAXPBY
  visit(&_VecOps::maxpby, nullptr);  // PETSc then scales and calls maxpy
#endif
  visit(&_VecOps::pointwisemult, pointwise_multiply);
  visit(&_VecOps::dot, dot<&_VecOps::dot, Conjugate::yes, Extent::global>);
  visit(&_VecOps::tdot, dot<&_VecOps::tdot, Conjugate::no, Extent::global>);
  visit(&_VecOps::dot_local, dot<&_VecOps::dot_local, Conjugate::yes, Extent::local>);
  visit(&_VecOps::tdot_local, dot<&_VecOps::tdot_local, Conjugate::no, Extent::local>);
  visit(&_VecOps::mdot, dot_many<&_VecOps::mdot, Conjugate::yes, Extent::global>);
  visit(&_VecOps::mtdot, dot_many<&_VecOps::mtdot, Conjugate::no, Extent::global>);
  visit(&_VecOps::mdot_local, dot_many<&_VecOps::mdot_local, Conjugate::yes, Extent::local>);
  visit(&_VecOps::mtdot_local, dot_many<&_VecOps::mtdot_local, Conjugate::no, Extent::local>);
  visit(&_VecOps::norm, norm<&_VecOps::norm, Extent::global>);
  visit(&_VecOps::norm_local, norm<&_VecOps::norm_local, Extent::local>);
  visit(&_VecOps::dotnorm2, dot_and_norm);
  visit(&_VecOps::sum, sum);
}

}  // namespace

void install_device_operations(_VecOps &operations) {
  for_each_device_operation([&](auto entry, auto replacement) { operations.*entry = replacement; });
}

bool has_stock_operations(const _VecOps &operations) {
  bool stock = true;
  for_each_device_operation([&](auto entry, auto) { stock = stock && is_petsc_code(operations.*entry); });
  return stock;
}

}  // namespace gpupc
