// Agreement among the ranks.
#pragma once
#include <functional>
#include <optional>

#include "petsc/errors.hpp"

namespace gpupc {

struct Message {
  std::string text;
  int kind = 0;  // for the caller to define
};

// The message of the lowest rank that has one.
std::optional<Message> first_message(MPI_Comm comm, const std::optional<Message> &own);

bool on_any_rank(MPI_Comm comm, bool own);

// Runs `body`, which must not communicate, on every rank. If it throws on one, this throws on all.
void on_all_ranks(MPI_Comm comm, const std::function<void()> &body);

}  // namespace gpupc
