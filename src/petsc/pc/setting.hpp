// A setting is described once. Its setter, its getter and its option all follow from that description.
#pragma once
#include <array>
#include <charconv>

#include "petsc/pc/context.hpp"

namespace gpupc {

using Methods = bool (*)(const Method &);
template <Feature feature>
bool with(const Method &method) {
  return method.has(feature);
}
inline bool any_method(const Method &) { return true; }
inline bool one_level(const Method &method) { return !method.has(Feature::coarse_levels); }

template <class Value>
struct Accepted {
  const char *description = nullptr;
  bool (*test)(Value) = nullptr;       // null accepts all
  const char *const *names = nullptr;  // of an enumeration's values, from 0 up to a null
};

template <class Value>
struct Setting {
  const char *option;  // a T in it stands for the type's name
  const char *function;
  const char *help;
  Methods methods;
  Accepted<Value> accepted;
  Value (*in_force)(PC);
  // Returns whether the PC must be set up again.
  bool (*store)(Options &, Value);
  const char *(*prefix_for)(const Method &) = nullptr;  // of the option, after the PC's own
};

// For `store`. Returns whether the value is new.
template <class Member, class New>
bool change(Member &member, const New &value) {
  if (member == value) return false;
  member = value;
  return true;
}

inline std::optional<int> unless_decide(PetscInt value) {
  return value == PETSC_DECIDE ? std::nullopt : std::optional(static_cast<int>(value));
}

inline PetscBool to_petsc(bool value) { return value ? PETSC_TRUE : PETSC_FALSE; }
inline const Choices &choices_of(PC pc) { return context_of(pc).options.choices; }

template <class Value>
bool applies(PC pc, const Setting<Value> &setting) {
  const Context *context = find_context(pc);
  return context && setting.methods(context->method);
}

template <class Value>
std::string option_name(PC pc, const Setting<Value> &setting) {
  std::string name = setting.option;
  if (setting.prefix_for) name.insert(1, setting.prefix_for(context_of(pc).method));
  const std::size_t type = name.find('T');
  return type == std::string::npos ? name : name.replace(type, 1, context_of(pc).method.name);
}

template <class Value>
void require_gettable(PC pc, const Setting<Value> &setting, const void *result) {
  if (!applies(pc, setting)) {
    throw_petsc_error(PETSC_ERR_ARG_WRONG, concat("A PC of type ", type_of(pc), " has no such setting"));
  }
  if (!result) throw_petsc_error(PETSC_ERR_ARG_NULL, "The pointer for the result is null");
}

// A change takes effect at the next use of the PC. As elsewhere in PETSc, other types ignore it.
template <const auto &setting, class Value = decltype(setting.in_force(nullptr))>
PetscErrorCode set(PC pc, Value value) {
  return guarded([&] {
    if (!applies(pc, setting)) return;
    if (setting.accepted.test && !setting.accepted.test(value)) {
      throw Error(Cause::argument,
                  concat(option_name(pc, setting), " takes ", setting.accepted.description, ", not ", value));
    }
    if (setting.store(context_of(pc).options, value)) require_setup(pc);
  });
}

template <const auto &setting, class Value = decltype(setting.in_force(nullptr))>
PetscErrorCode get(PC pc, Value *value) {
  return guarded([&] {
    require_gettable(pc, setting, value);
    *value = setting.in_force(pc);
  });
}

// Whole numbers are read as text, because PETSc's own reading wraps those that overflow. "decide" is PETSC_DECIDE.
inline std::optional<PetscInt> read_whole_number(OptionItems PetscOptionsObject, const std::string &name,
                                                 const Setting<PetscInt> &setting, PetscInt now) {
  std::array<char, 64> given{};
  PetscBool found = PETSC_FALSE;
  const std::string shown = now == PETSC_DECIDE ? "decide" : concat(now);
  check(PetscOptionsString(name.c_str(), setting.help, setting.function, shown.c_str(), given.data(), given.size(),
                           &found));
  if (!found) return std::nullopt;
  const std::string word = given.data();
  if ((word == "decide" || word == "PETSC_DECIDE") && setting.accepted.test(PETSC_DECIDE)) return PETSC_DECIDE;
  PetscInt value = 0;
  const auto [stop, fault] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (fault != std::errc() || stop != word.data() + word.size()) {
    throw Error(Cause::argument,
                concat(name, " takes a whole number from ", setting.accepted.description, ", not '", word, "'"));
  }
  if (value < 0) throw Error(Cause::argument, concat(name, " takes ", setting.accepted.description, ", not ", value));
  return value;
}

// Lists the option for -help, and returns its value if it is given.
template <class Value>
std::optional<Value> read_value(PC pc, OptionItems PetscOptionsObject, const Setting<Value> &setting) {
  const std::string name = option_name(pc, setting);
  Value value = setting.in_force(pc);
  PetscBool found = PETSC_FALSE;
  if constexpr (std::is_same_v<Value, PetscInt>) {
    return read_whole_number(PetscOptionsObject, name, setting, value);
  } else if constexpr (std::is_same_v<Value, PetscBool>) {
    check(PetscOptionsBool(name.c_str(), setting.help, setting.function, value, &value, &found));
  } else if constexpr (std::is_same_v<Value, PetscReal>) {
    check(PetscOptionsReal(name.c_str(), setting.help, setting.function, value, &value, &found));
  } else {
    const char *const *names = setting.accepted.names;
    PetscInt count = 0, index = value;
    while (names[count]) ++count;
    check(PetscOptionsEList(name.c_str(), setting.help, setting.function, names, count, names[index], &index, &found));
    value = static_cast<Value>(index);
  }
  return found ? std::optional(value) : std::nullopt;
}

template <const auto &setting>
void read_option(PC pc, OptionItems items) {
  if (!applies(pc, setting)) return;
  if (const auto value = read_value(pc, items, setting)) check(set<setting>(pc, *value));
}

}  // namespace gpupc
