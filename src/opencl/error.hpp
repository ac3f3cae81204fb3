#pragma once
#include <sstream>
#include <stdexcept>
#include <string>

namespace gpupc {

enum class Cause { device, too_large, argument, unsupported, missing_diagonal };

// A fault that the user can act on. The message names the cause and the cure.
class Error : public std::runtime_error {
 public:
  Error(Cause cause, const std::string &message) : std::runtime_error(message), cause_(cause) {}
  Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

template <class... Parts>
std::string text(const Parts &...parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

// The exception being handled, whatever its type, as an Error. Call it inside a catch block.
Error current_error();

}  // namespace gpupc
