// Where MPI enters. src/petsc/mpi_ranks.cpp implements it.
#pragma once
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "device/value_types.hpp"

namespace gpupc {

using GlobalIndex = std::int64_t;

struct Message {
  std::string text;
  int kind = 0;  // for the caller to define
};

// A plan that takes each of a rank's items to one rank. They arrive in the same order on every run.
class Route {
 public:
  Route() = default;
  Route(const Route &) = delete;
  Route &operator=(const Route &) = delete;
  virtual ~Route() = default;

  virtual int arrivals() const = 0;
  // Both are collective. An item's bytes are a multiple of 4.
  virtual void forward(const void *items, void *arrived, std::size_t item_bytes) = 0;
  virtual void backward(const void *arrived, void *items, std::size_t item_bytes) = 0;

  // Forwards one item for each destination that the route was made for.
  template <class Item>
  std::vector<Item> deliver(const std::vector<Item> &items) {
    std::vector<Item> arrived(arrivals());
    forward(items.data(), arrived.data(), sizeof(Item));
    return arrived;
  }
};

// The processes that share a matrix. All but rank() and count() is collective.
class Ranks {
 public:
  Ranks(int rank, int count) : rank_(rank), count_(count) {}
  Ranks(const Ranks &) = delete;
  Ranks &operator=(const Ranks &) = delete;
  virtual ~Ranks() = default;

  static const std::shared_ptr<Ranks> &alone();

  int rank() const { return rank_; }
  int count() const { return count_; }

  // Runs `body`, which may communicate through this object and its routes. If it throws on one rank, this throws on
  // all, with one cause. For that, every collective call in it starts with a check-in.
  void together(const std::function<void()> &body);
  // Within together(), throws if another rank has left the body. Other ways to communicate must follow this at once.
  void check_in();

  std::vector<Complex> sum(std::vector<Complex> values);
  double sum(double value) { return reduced(value, Combination::sum); }
  // NaN counts as infinite.
  double max(double value);
  double min(double value) { return -max(-value); }
  bool any(bool own) { return max(own) > 0; }
  // By rank.
  std::vector<GlobalIndex> all_gather(GlobalIndex own);
  // That of the lowest rank that has one.
  std::optional<Message> first_message(const std::optional<Message> &own);
  // Item k goes to the rank destinations[k]. The route must not outlive this object.
  std::unique_ptr<Route> route(const std::vector<int> &destinations);

 protected:
  enum class Combination { sum, maximum };

 private:
  double reduced(double value, Combination combination);

  virtual void do_reduce(double *values, int count, Combination combination) = 0;
  virtual void do_all_gather(GlobalIndex own, GlobalIndex *all) = 0;
  virtual std::optional<Message> do_first_message(const std::optional<Message> &own) = 0;
  virtual std::unique_ptr<Route> do_route(const std::vector<int> &destinations) = 0;

  int rank_, count_;
  bool together_ = false;
};

}  // namespace gpupc
