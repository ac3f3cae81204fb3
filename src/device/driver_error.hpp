#pragma once
#include "base/error.hpp"

namespace gpupc {

// The exception being handled, be it ours, the driver's or the standard library's, as an Error. Call it inside a
// catch block.
Error current_error();

}  // namespace gpupc
