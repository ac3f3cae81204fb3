#pragma once
#include <sstream>
#include <stdexcept>
#include <string>

namespace gpupc {

enum class Cause {
  device,         // another device might not have the fault
  too_large,      // past a limit that is known beforehand
  out_of_memory,  // an allocation was refused
  argument,
  unsupported,
  missing_diagonal,
  other
};

// A fault that the user can act on. The message names the cause, and those cures that every front end offers.
class Error : public std::runtime_error {
 public:
  Error(Cause cause, const std::string &message) : std::runtime_error(message), cause_(cause) {}
  Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

template <class... Parts>
std::string concat(const Parts &...parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

}  // namespace gpupc
