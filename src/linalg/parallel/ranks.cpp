#include "linalg/parallel/ranks.hpp"

#include <algorithm>
#include <cmath>

#include "base/deferred_errors.hpp"
#include "base/held_flag.hpp"
#include "device/driver_error.hpp"

namespace gpupc {
namespace {

// What a check-in throws. It ends the innermost Ranks::together.
struct FailureElsewhere {
  Message first;
};

Error error_from(const Message &first) {
  const std::string elsewhere = "On another rank: ";
  return {static_cast<Cause>(first.kind), (first.text.rfind(elsewhere, 0) == 0 ? "" : elsewhere) + first.text};
}

class RouteHome final : public Route {
 public:
  explicit RouteHome(int items) : items_(items) {}

  int arrivals() const override { return items_; }
  void forward(const void *items, void *arrived, std::size_t item_bytes) override {
    std::copy_n(static_cast<const char *>(items), items_ * item_bytes, static_cast<char *>(arrived));
  }
  void backward(const void *arrived, void *items, std::size_t item_bytes) override {
    forward(arrived, items, item_bytes);
  }

 private:
  int items_;
};

class OneRank final : public Ranks {
 public:
  OneRank() : Ranks(0, 1) {}

 private:
  void do_reduce(double *, int, Combination) override {}
  void do_all_gather(GlobalIndex own, GlobalIndex *all) override { *all = own; }
  std::optional<Message> do_first_message(const std::optional<Message> &own) override { return own; }
  std::unique_ptr<Route> do_route(const std::vector<int> &destinations) override {
    return std::make_unique<RouteHome>(static_cast<int>(destinations.size()));
  }
};

}  // namespace

const std::shared_ptr<Ranks> &Ranks::alone() {
  static const std::shared_ptr<Ranks> one = std::make_shared<OneRank>();
  return one;
}

// A rank that fails tells of it at the check-in that the others reach next.
void Ranks::together(const std::function<void()> &body) {
  const DeferredErrors::Suspension thrown_at_once;
  if (count_ == 1) return body();
  check_in();  // a failure so far belongs to the enclosing call
  const Raised checking_in(together_);
  try {
    body();
    check_in();
  } catch (const FailureElsewhere &failure) {
    throw error_from(failure.first);
  } catch (...) {
    const Error own = current_error();
    const Message first = *do_first_message(Message{own.what(), static_cast<int>(own.cause())});
    if (first.kind == static_cast<int>(own.cause())) throw;
    throw error_from(first);
  }
}

void Ranks::check_in() {
  if (!together_) return;
  if (const std::optional<Message> first = do_first_message(std::nullopt)) throw FailureElsewhere{*first};
}

double Ranks::reduced(double value, Combination combination) {
  check_in();
  do_reduce(&value, 1, combination);
  return value;
}

std::vector<Complex> Ranks::sum(std::vector<Complex> values) {
  check_in();
  do_reduce(reinterpret_cast<double *>(values.data()), 2 * static_cast<int>(values.size()), Combination::sum);
  return values;
}

double Ranks::max(double value) { return reduced(std::isnan(value) ? HUGE_VAL : value, Combination::maximum); }

std::vector<GlobalIndex> Ranks::all_gather(GlobalIndex own) {
  std::vector<GlobalIndex> all(count_);
  check_in();
  do_all_gather(own, all.data());
  return all;
}

std::optional<Message> Ranks::first_message(const std::optional<Message> &own) {
  check_in();
  return do_first_message(own);
}

std::unique_ptr<Route> Ranks::route(const std::vector<int> &destinations) {
  check_in();
  return do_route(destinations);
}

}  // namespace gpupc
