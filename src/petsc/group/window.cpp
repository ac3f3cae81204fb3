// The memory is POSIX's and not an MPI window. That would be freed collectively, and where shared memory is short, MPI
// libraries abort or let the first write crash.
#include "petsc/group/window.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <numeric>
#include <random>

#include "petsc/errors.hpp"

namespace gpupc {
namespace {

// Each piece costs the owner a call of the driver. But a larger window takes longer to touch and to pin, and containers
// have 64 MB of shared memory.
constexpr std::size_t most_window_bytes = 30 << 20, most_piece_bytes = 1 << 20, page = 4096;

// Sets errno if the result is null.
std::shared_ptr<char> map_shared(const std::string &name, int flags, std::size_t bytes) {
  const int file = shm_open(name.c_str(), O_RDWR | flags, S_IRUSR | S_IWUSR);
  if (file < 0) return nullptr;
  int error = (flags & O_CREAT) != 0 ? posix_fallocate(file, 0, static_cast<off_t>(bytes)) : 0;
  void *memory = error == 0 ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
  if (error == 0) error = errno;
  close(file);
  errno = error;
  if (memory == MAP_FAILED) return nullptr;
  return {static_cast<char *>(memory), [bytes](char *mapped) { munmap(mapped, bytes); }};
}

// Hands out the bytes of some runs in order.
class RunReader {
 public:
  explicit RunReader(const std::vector<Run> &runs) : next_(runs.begin()) {}

  void copy_to(char *to, std::size_t bytes) {
    while (bytes > 0) {
      const std::size_t size = std::min(bytes, next_->bytes - done_);
      if (size > 0) copy_for_device(to, static_cast<const char *>(next_->first) + done_, size);
      to += size;
      bytes -= size;
      done_ += size;
      if (done_ < next_->bytes) continue;
      ++next_;
      done_ = 0;
    }
  }

 private:
  std::vector<Run>::const_iterator next_;
  std::size_t done_ = 0;  // of that run
};

void hand_over(MPI_Comm members) {
  std::atomic_thread_fence(std::memory_order_release);
  check_mpi(MPI_Barrier(members));
  std::atomic_thread_fence(std::memory_order_acquire);
}

}  // namespace

// The rounds of one gather or scatter. In each, every rank has a piece of one slot.
class Window::Transfer {
 public:
  Transfer(Window &window, std::uint64_t own_bytes, const Device *device)
      : window_(window), device_(device), bytes_(window.ranks_), first_(window.rounds_so_far_) {
    on_device([&] {
      if (window.pinned_ && window.pinned_->device() == *device) return;
      window.last_use_ = {};
      window.pinned_.emplace(*device, window.memory_.get(), window.bytes_);
    });
    check_mpi(MPI_Allgather(&own_bytes, 1, MPI_UINT64_T, bytes_.data(), 1, MPI_UINT64_T, window.members_));
    const std::size_t most = *std::max_element(bytes_.begin(), bytes_.end());
    window.rounds_so_far_ += (most + window.piece_bytes_ - 1) / window.piece_bytes_;
  }

  std::size_t first() const { return first_; }
  std::size_t end() const { return window_.rounds_so_far_; }
  std::exception_ptr failure() const { return failure_; }

  std::size_t size(std::size_t round, int rank) const {
    return std::min<std::size_t>(window_.piece_bytes_, bytes_[rank] - std::min(bytes_[rank], done_before(round)));
  }
  std::uint64_t done_before(std::size_t round) const { return (round - first_) * window_.piece_bytes_; }

  // Calls start(a piece, its place among all ranks' bytes, its size), which returns the event of a transfer.
  template <class Start>
  void start_round(std::size_t round, const Start &start) {
    on_device([&] {
      std::size_t place = done_before(round);
      for (int rank = 0; rank < window_.ranks_; place += bytes_[rank++]) {
        if (size(round, rank) == 0) continue;
        window_.last_use_[round % slots] = start(window_.piece(round, rank), place, size(round, rank));
      }
    });
  }

  // Also after a failure, since the slot may still be on the bus.
  void wait_for_slot(std::size_t round) {
    const cl::Event last = std::exchange(window_.last_use_[round % slots], cl::Event());
    if (last()) keeping_first_failure([&] { last.wait(); });
  }

  // For a round's messages: the pieces' sizes, and their places in the slot.
  std::pair<std::vector<int>, std::vector<int>> pieces(std::size_t round) const {
    std::vector<int> sizes(window_.ranks_), places(window_.ranks_);
    for (int rank = 0; rank < window_.ranks_; ++rank) {
      sizes[rank] = static_cast<int>(size(round, rank));
      places[rank] = static_cast<int>(rank * window_.piece_bytes_);
    }
    return {sizes, places};
  }

 private:
  template <class Work>
  void on_device(const Work &work) {
    if (device_ && !failure_) keeping_first_failure(work);
  }
  template <class Work>
  void keeping_first_failure(const Work &work) {
    try {
      work();
    } catch (...) {
      if (!failure_) failure_ = std::current_exception();
    }
  }

  Window &window_;
  const Device *device_;
  std::vector<std::uint64_t> bytes_;  // by rank
  std::size_t first_;
  std::exception_ptr failure_;
};

Window::Window(MPI_Comm members) : members_(members) {
  check_mpi(MPI_Comm_rank(members, &rank_));
  check_mpi(MPI_Comm_size(members, &ranks_));
  piece_bytes_ = std::clamp(most_window_bytes / slots / ranks_ / page * page, page, most_piece_bytes);
  bytes_ = slots * ranks_ * piece_bytes_;

  std::array<unsigned, 2> token{static_cast<unsigned>(getpid()), std::random_device()()};
  const auto name = [&] { return concat("/gpupc-", token[0], "-", token[1]); };
  if (rank_ == 0) memory_ = map_shared(name(), O_CREAT | O_EXCL, bytes_);
  int error = rank_ == 0 && !memory_ ? errno : 0;
  check_mpi(MPI_Bcast(token.data(), token.size(), MPI_UNSIGNED, 0, members));
  check_mpi(MPI_Bcast(&error, 1, MPI_INT, 0, members));
  if (rank_ > 0 && error == 0) {
    memory_ = map_shared(name(), 0, bytes_);
    if (!memory_) error = errno;
  }
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_INT, MPI_MAX, members));
  if (rank_ == 0) shm_unlink(name().c_str());
  if (error == 0) return;
  why_messages_ = concat("there are not ", bytes_ >> 20, " MB of shared memory (", std::strerror(error), ")");
  memory_.reset(static_cast<char *>(std::aligned_alloc(page, bytes_)), std::free);
  if (!memory_) throw std::bad_alloc();
}

char *Window::piece(std::size_t round, int rank) const {
  return memory_.get() + (round % slots * ranks_ + rank) * piece_bytes_;
}

// The ranks fill the next round's slot as soon as this one is handed over, so that must be idle by then.
std::exception_ptr Window::gather(const std::vector<Run> &own, const Device *device, const Memory &to,
                                  std::size_t offset) {
  const auto add_bytes = [](std::size_t sum, const Run &run) { return sum + run.bytes; };
  Transfer transfer(*this, std::accumulate(own.begin(), own.end(), std::size_t{0}, add_bytes), device);
  RunReader reader(own);
  for (std::size_t round = transfer.first(); round < transfer.end(); ++round) {
    char *own_piece = piece(round, rank_);
    reader.copy_to(own_piece, transfer.size(round, rank_));
    transfer.wait_for_slot(round + 1);
    if (why_messages_.empty()) {
      hand_over(members_);
    } else {
      const auto [sizes, places] = transfer.pieces(round);
      check_mpi(MPI_Gatherv(rank_ == 0 ? MPI_IN_PLACE : own_piece, sizes[rank_], MPI_BYTE, piece(round, 0),
                            sizes.data(), places.data(), MPI_BYTE, 0, members_));
    }
    transfer.start_round(round, [&](const char *from, std::size_t place, std::size_t bytes) {
      return pinned_->start_write(to, offset + place, from, bytes);
    });
  }
  return transfer.failure();
}

// The ranks have emptied the other slot once they come to a hand-over.
std::exception_ptr Window::scatter(const Device *device, const Memory &from, std::size_t offset, char *own,
                                   std::size_t own_bytes) {
  Transfer transfer(*this, own_bytes, device);
  const auto start_read = [&](char *to, std::size_t place, std::size_t bytes) {
    return pinned_->start_read(from, offset + place, to, bytes);
  };
  transfer.start_round(transfer.first(), start_read);
  for (std::size_t round = transfer.first(); round < transfer.end(); ++round) {
    char *own_piece = piece(round, rank_);
    transfer.wait_for_slot(round);
    if (why_messages_.empty()) {
      hand_over(members_);
    } else {
      const auto [sizes, places] = transfer.pieces(round);
      check_mpi(MPI_Scatterv(piece(round, 0), sizes.data(), places.data(), MPI_BYTE,
                             rank_ == 0 ? MPI_IN_PLACE : own_piece, sizes[rank_], MPI_BYTE, 0, members_));
    }
    transfer.start_round(round + 1, start_read);
    if (const std::size_t bytes = transfer.size(round, rank_)) {
      std::memcpy(own + transfer.done_before(round), own_piece, bytes);
    }
  }
  return transfer.failure();
}

}  // namespace gpupc
