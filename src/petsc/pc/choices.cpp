#include "petsc/pc/choices.hpp"

#include "petsc/ordering.hpp"

namespace gpupc {
namespace {

// Of the permutations that a group's ranks have of their own rows.
Indices gather_permutation(const Group &group, const Indices &own) {
  const Distribution rows = Distribution::of_counts(group.apart()->all(), static_cast<int>(own.size()));
  std::vector<int> shifted(own.begin(), own.end());
  for (int &row : shifted) row += static_cast<int>(rows.first());
  const std::vector<int> all = group.gather(shifted);
  return {all.begin(), all.end()};
}

// A set-up asks for an order only if it needs one, but a group's owner cannot ask the others then.
std::function<Indices(int)> order_by_petsc(Setup &setup, Mat part, const std::string &name, int block_size) {
  const Group &group = setup.group();
  if (!group.ranks_share()) return [part, name](int by_blocks_of) { return petsc_ordering(part, name, by_blocks_of); };
  GatheredOrders &orders = setup.orders;
  const std::pair now{name, setup.rows.merging()};
  group.in_each([&] {
    if (orders.made_for == now && orders.by_block_size.count(block_size) > 0) return;
    orders = {now, {}};
    for (const int by_blocks_of : std::set{1, block_size}) {
      orders.by_block_size[by_blocks_of] = gather_permutation(group, petsc_ordering(part, name, by_blocks_of));
    }
  });
  return [&orders](int by_blocks_of) { return orders.by_block_size.at(by_blocks_of); };
}

std::function<Indices()> columns_by_petsc(const Group &group, Mat part, const std::string &name, PetscReal tolerance) {
  const auto own = [=] { return columns_for_nonzero_diagonal(part, name, tolerance); };
  if (!group.ranks_share()) return own;
  Indices all;
  group.in_each([&] { all = gather_permutation(group, own()); });
  return [all] { return all; };
}

}  // namespace

Choices choices_for_matrix(PC pc, Mat diagonal_part, int block_size) {
  Context &context = context_of(pc);
  Setup &setup = *context.setup;
  Choices choices = context.options.choices;
  std::optional<Ordering> &ordering = choices.factors.ordering;
  const bool order_is_petscs = ordering && ordering->kind == Ordering::Kind::custom;
  if (order_is_petscs) ordering->custom_order = order_by_petsc(setup, diagonal_part, ordering->name(), block_size);
  if (const std::optional<PetscReal> tolerance = context.options.nonzero_diagonal) {
    const std::string name = order_is_petscs ? ordering->name() : MATORDERINGNATURAL;
    choices.matching.custom_columns = columns_by_petsc(setup.group(), diagonal_part, name, *tolerance);
  }
  if (context.method.has(Feature::near_null_space)) {
    choices.near_null_space = context.near_null_space.modes(setup.device, pc->pmat, block_size);
  }
  if (context.method.has(Feature::edges)) choices.mesh = context.edge_data.mesh(setup.device, pc->pmat);
  if (Vec weights = context.weights) {
    PetscInt size = 0;
    check(VecGetLocalSize(weights, &size));
    choices.weights = setup.device.send_finite({ReadVec(weights).data()}, size, "The weights");
  }
  choices.usage = usage_of(context);
  return choices;
}

}  // namespace gpupc
