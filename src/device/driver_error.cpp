#include "device/driver_error.hpp"

#include <CL/opencl.hpp>

namespace gpupc {

Error current_error() {
  try {
    throw;
  } catch (const Error &error) {
    return error;
  } catch (const cl::Error &error) {
    const std::string call = concat(error.what(), " failed with OpenCL error ", error.err());
    if (error.err() == CL_MEM_OBJECT_ALLOCATION_FAILURE || error.err() == CL_OUT_OF_HOST_MEMORY) {
      return {Cause::out_of_memory, call + ": out of memory. Use more GPUs, or a lower fill level or power"};
    }
    return {Cause::device, call + ". Check the driver with clinfo"};
  } catch (const std::bad_alloc &) {
    return {Cause::out_of_memory, "Out of host memory. Use more nodes, or a lower fill level or power"};
  } catch (const std::exception &error) {
    return {Cause::other, error.what()};
  }
}

}  // namespace gpupc
