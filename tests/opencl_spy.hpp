// Stands between the library and the OpenCL loader: counts calls, makes them fail, and disguises the device.
#pragma once
#include <array>
#include <cstddef>
#include <string>
#include <vector>

namespace spy {

enum Call { allocation, build, launch, read, write, call_kinds };

struct Log {
  std::array<long, call_kinds> calls{};
  std::vector<std::size_t> transfers;  // bytes, in either direction
  std::size_t largest_allocation = 0;
  std::vector<std::string> builds;  // each program's own kernel file, and its options
  long calls_with_traps = 0;        // builds and new contexts while floating-point traps were on
  long contexts_on_main_thread = 0, contexts_on_other_threads = 0;

  long transfers_of_at_least(std::size_t bytes) const;
};
extern Log log;

// Bytes in buffers that were created and not yet released.
std::size_t live_bytes();

// Makes the n-th call of that kind from now fail, counting from 1; 0 disarms. After an allocation, all later ones fail
// too, as on a device that is full.
void fail(Call kind, long n);
// Only the n-th allocation from now fails.
void refuse_once(long n);
bool fault_fired();
// All commands on the queues that exist now fail from now on.
void lose_contexts();

// Devices are opened once between PetscInitialize and PetscFinalize, so a change needs a restart.
struct Disguise {
  bool no_platform = false;
  bool no_double = false;
  bool nvidia_gpu = false;
  std::size_t group_size = 0;  // 0 leaves these as they are
  std::size_t memory = 0, largest_buffer = 0;
  unsigned compute_units = 0;
  std::size_t private_memory_per_scalar = 0;  // of every kernel, for each scalar of its blocks
  bool no_compiler = false;
  bool faulty_compiler = false;
  bool shared_memory_is_full = false;
  // What other programs leave for all buffers together, whatever the device reports. 0 sets no limit.
  // These three need no restart.
  std::size_t left_on_device = 0, left_on_host = 0;
  bool refuses_at_first_use = false;  // of a buffer for which too little is left on the device
  std::string only_on;                // if given, part of the name of the devices that are disguised
};
extern Disguise disguise;

}  // namespace spy
