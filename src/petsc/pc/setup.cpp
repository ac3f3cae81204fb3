// A set-up as all ranks agree on it. import.cpp does each rank's work, and failures.cpp words what goes wrong.
#include "petsc/pc/setup.hpp"

#include "base/floating_point.hpp"
#include "device/driver_error.hpp"
#include "petsc/pc/failures.hpp"
#include "petsc/pc/grouping.hpp"
#include "petsc/pc/held_errors.hpp"
#include "petsc/pc/import.hpp"
#include "petsc/pc/options.hpp"
#include "petsc/pc/view.hpp"

namespace gpupc {
namespace {

// For -info.
void tell_decisions(PC pc) {
  const Context &context = context_of(pc);
  PetscBool wanted = PETSC_FALSE;
  check(PetscInfoEnabled(PC_CLASSID, &wanted));
  if (!wanted || !context.setup->device.is_here()) return;
  Report report;
  describe_ignored(context.options, report);
  report.add_lines(describe_decisions(*context.setup));
  for (const std::string &line : report.lines) check(PetscInfo(pc, "%s\n", line.c_str()));
}

// PCGPUGetFigure is not collective.
void tell_the_group(Setup &setup) {
  const Group &group = setup.group();
  setup.has_kept_something = group.members().any(setup.refresher.has_kept_something());
  if (group.size() == 1) return;
  std::string names;
  std::vector<double> values;
  for (const auto &[name, value] : (group.is_owner() ? describe_decisions(setup) : Report()).figures) {
    names += name + " ";
    values.push_back(value);
  }
  group.broadcast(names);
  group.broadcast(values);
  setup.figures.clear();
  std::istringstream each_name(names);
  for (const double value : values) {
    std::string name;
    each_name >> name;
    setup.figures[name] = value;
  }
}

std::shared_ptr<Group> group_for(PC pc) {
  const Context &context = context_of(pc);
  if (context.setup) return context.setup->device.shared_group();
  return context.is_used_jointly ? context.blocks_group->apart() : form_group(comm_of(pc), pc);
}

void leave_joint_set_up_if_alone(PC pc) {
  const Context &context = context_of(pc);
  if (context.setup && context.setup->is_joint() && !context.is_used_jointly) drop_set_up(pc);
}

// After an error, nothing of this or an earlier set-up is left.
void set_up_on_all_ranks(PC pc, Room room) try {
  std::optional<Message> own_failure;
  const std::shared_ptr<Group> group = group_for(pc);
  const std::shared_ptr<Ranks> &ranks = group->all();
  ranks->together([&] {
    const std::optional<PlacedFailure> failure = import_and_set_up(pc, group, room);
    group->in_each([&] { tell_the_group(*context_of(pc).setup); });
    tell_decisions(pc);
    if (!failure || failure->row == Failure::on_another_rank) return;
    // These are errors in PETSc's own types too.
    if (failure->is_in_the_pattern()) throw Error(Cause::missing_diagonal, message_for(pc, *failure));
    own_failure = {message_for(pc, *failure), static_cast<int>(failure->kind)};
  });
  context_of(pc).setup->failure.reset();
  if (const std::optional<Message> failure = ranks->first_message(own_failure)) report_failure(pc, *failure);
} catch (...) {
  drop_set_up(pc);
  throw;
}

// What other processes leave of a device shows only when memory is refused. A second try knows that much, has freed
// all that the PC held, and does without coarse levels.
void set_up_within_memory(PC pc) {
  try {
    return set_up_on_all_ranks(pc, Room::unknown);
  } catch (...) {
    if (current_error().cause() != Cause::out_of_memory) throw;
  }
  check(PetscInfo(pc, "The device is short of memory, so the set-up starts again and takes less\n"));
  set_up_on_all_ranks(pc, Room::scarce);
}

}  // namespace

void set_up(PC pc) {
  const TrapsSuspended candidates_may_overflow;
  pc->failedreason = PC_NOERROR;
  context_of(pc).held_error.reset();
  leave_joint_set_up_if_alone(pc);
  leave_lost_device(pc);
  run_or_hold_error(pc, [&] { set_up_within_memory(pc); });
}

Setup *ready(PC pc) {
  leave_joint_set_up_if_alone(pc);
  const Context &context = context_of(pc);
  if (!pc->setupcalled || (!context.setup && !context.held_error)) {
    require_setup(pc);
    check(PCSetUp(pc));
  }
  return context.held_error || context.setup->failure ? nullptr : context.setup.get();
}

void leave_lost_device(PC pc) {
  const Setup *setup = context_of(pc).setup.get();
  if (!setup || (setup->is_joint() && !context_of(pc).is_used_jointly)) return;
  if (setup->ranks().any(setup->device.is_here() && setup->device.here().is_lost())) drop_set_up(pc);
}

void drop_set_up(PC pc) {
  context_of(pc).setup.reset();
  context_of(pc).near_null_space.drop_device_copy();
  context_of(pc).edge_data.drop_device_copy();
  require_setup(pc);
}

}  // namespace gpupc
