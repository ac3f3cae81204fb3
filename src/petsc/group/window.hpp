#pragma once
#include <mpi.h>

#include <exception>
#include <optional>

#include "device/pinned.hpp"

namespace gpupc {

// Some bytes in a rank's own memory.
struct Run {
  const void *first;
  std::size_t bytes;
};

// The way between the host memory of a group's ranks and its owner's device. They copy to and from a small piece of
// shared memory, in rounds, while the device works on the round before. Without shared memory they send messages.
class Window {
 public:
  // All is collective. The owner is the first rank.
  explicit Window(MPI_Comm members);

  // Empty if the memory is shared.
  const std::string &why_messages() const { return why_messages_; }

  // The ranks' bytes lie one after another on the device, from `offset` on. Without a device the owner only goes
  // through the rounds, as it does after an error, which it returns.
  std::exception_ptr gather(const std::vector<Run> &own, const Device *device, const Memory &to, std::size_t offset);
  std::exception_ptr scatter(const Device *device, const Memory &from, std::size_t offset, char *own,
                             std::size_t own_bytes);

 private:
  static constexpr std::size_t slots = 2;  // one for the ranks, and one for the bus
  class Transfer;

  char *piece(std::size_t round, int rank) const;

  MPI_Comm members_;
  int rank_ = 0, ranks_ = 1;
  std::size_t piece_bytes_, bytes_;
  std::shared_ptr<char> memory_;
  std::string why_messages_;
  std::size_t rounds_so_far_ = 0;
  std::optional<PinnedMemory> pinned_;
  std::array<cl::Event, slots> last_use_;
};

}  // namespace gpupc
