#pragma once
#include "base/error.hpp"

namespace gpupc {

// The exception being handled, be it ours, the driver's or the standard library's, as an Error. Call it inside a
// catch block.
Error current_error();

// For work that its caller can do without. Returns false if it ended for lack of room, and throws any other error.
template <class Work>
bool has_room_for(const Work &work) {
  try {
    work();
    return true;
  } catch (...) {
    const Cause cause = current_error().cause();
    if (cause != Cause::too_large && cause != Cause::out_of_memory) throw;
    return false;
  }
}

}  // namespace gpupc
