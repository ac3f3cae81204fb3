// A GPU's driver takes a tenth of a millisecond to allocate or free a buffer of any size, and makes the host wait for
// the device each time. A set-up needs hundreds. So it cuts them from a few large ones, the slabs, and at its end moves
// those that stay close together.
#pragma once
#include <CL/opencl.hpp>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

namespace gpupc {

struct Allocation;

struct Slab {
  cl::Buffer buffer;
  std::size_t bytes;
  std::map<std::size_t, Allocation *> pieces = {};  // by their offsets
};

// A buffer of its own, or a piece of a slab. The slab is freed with its last piece.
struct Allocation {
  explicit Allocation(std::size_t own_bytes) : bytes(own_bytes) {}
  ~Allocation() { leave_slab(); }
  Allocation(const Allocation &) = delete;
  Allocation &operator=(const Allocation &) = delete;

  void leave_slab() {
    if (slab) slab->pieces.erase(offset);
    slab.reset();
  }

  std::size_t bytes;
  std::shared_ptr<Slab> slab;
  std::size_t offset = 0;
  cl::Buffer buffer;
};

// The slabs of one owner, such as a PC. Their queue runs in order, so a piece's room can be used again at once.
class Slabs {
 public:
  // Gives nothing if the device has no room to spare.
  using Allocate = std::function<std::optional<cl::Buffer>(std::size_t bytes)>;

  // Only while this lives are pieces cut. New slabs have at least `slab_bytes`; with 0 there are none.
  class Scope {
   public:
    Scope(Slabs &slabs, cl::CommandQueue queue, std::size_t slab_bytes, Allocate allocate);
    ~Scope() { slabs_.scope_ = nullptr; }
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;

    // Moves the pieces of all slabs that are not nearly full to one that fits them. They get other buffers.
    void compact();

   private:
    friend class Slabs;

    std::size_t room_for(const Allocation &piece) const;
    std::optional<std::size_t> find_gap(const Slab &slab, std::size_t bytes) const;
    std::shared_ptr<Slab> new_slab(std::size_t bytes);
    void place(Allocation &piece, const std::shared_ptr<Slab> &slab, std::size_t offset) const;

    Slabs &slabs_;
    cl::CommandQueue queue_;
    std::size_t alignment_, slab_bytes_;
    Allocate allocate_;
    std::vector<std::shared_ptr<Slab>> kept_;  // all, so that empty ones wait for new pieces
  };

  // Gives the allocation a piece, or returns false outside a scope. Once there is no room for another slab, it frees
  // the empty ones, and cuts no more in that scope.
  bool cut(Allocation &piece);

 private:
  std::vector<std::weak_ptr<Slab>> all_;
  Scope *scope_ = nullptr;
};

}  // namespace gpupc
