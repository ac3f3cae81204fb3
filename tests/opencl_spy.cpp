#include "opencl_spy.hpp"

#include <CL/cl.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cfenv>
#include <map>
#include <new>

namespace spy {

Log log;
Disguise disguise;

namespace {

Call armed_kind = allocation;
long countdown = 0;
bool fired = false, keeps_failing = false;

struct Live {
  std::size_t bytes;
  int references;
  bool has_memory;
};
std::map<cl_mem, Live> &live() {
  static auto *buffers = new std::map<cl_mem, Live>;  // ViennaCL releases buffers in static destructors
  return *buffers;
}

bool fails(Call kind) {
  ++log.calls[kind];
  if (kind == armed_kind && fired && keeps_failing) return true;
  if (kind != armed_kind || countdown == 0 || --countdown > 0) return false;
  return fired = true;
}

// Whether each is lost. An address may serve again for a new one.
std::map<cl_command_queue, bool> &queues() {
  static auto *all = new std::map<cl_command_queue, bool>;
  return *all;
}

bool is_lost(cl_command_queue queue) { return queues()[queue]; }

// The error of a command that uses the buffer.
cl_int refusal_of(cl_command_queue queue, cl_mem buffer) {
  if (is_lost(queue)) return CL_INVALID_COMMAND_QUEUE;
  return live().at(buffer).has_memory ? CL_SUCCESS : CL_MEM_OBJECT_ALLOCATION_FAILURE;
}

bool exceeds(std::size_t limit, std::size_t more_bytes) { return limit > 0 && live_bytes() + more_bytes > limit; }

// The last file that the source names.
std::string file_of(cl_program program) {
  std::size_t size = 0;
  clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, nullptr, &size);
  std::string source(size, ' ');
  clGetProgramInfo(program, CL_PROGRAM_SOURCE, size, source.data(), nullptr);
  const std::string mark = "#line 1 \"";
  const std::size_t line = source.rfind(mark);
  if (line == std::string::npos) return {};
  const std::size_t name = line + mark.size();
  return source.substr(name, source.find('"', name) - name);
}

std::size_t block_size_of(cl_kernel kernel, cl_device_id device) {
  cl_program program = nullptr;
  std::array<char, 1024> options{};
  clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof(cl_program), &program, nullptr);
  clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_OPTIONS, options.size(), options.data(), nullptr);
  const std::string all = options.data(), mark = "BLOCK_ROWS=";
  return std::stoul(all.substr(all.find(mark) + mark.size()));
}

template <class Value>
void answer(void *to, Value value) {
  *static_cast<Value *>(to) = value;
}

}  // namespace

long Log::transfers_of_at_least(std::size_t bytes) const {
  return std::count_if(transfers.begin(), transfers.end(), [&](std::size_t size) { return size >= bytes; });
}

std::size_t live_bytes() {
  std::size_t total = 0;
  for (const auto &[buffer, state] : live()) total += state.bytes;
  return total;
}

void fail(Call kind, long n) { armed_kind = kind, countdown = n, fired = false, keeps_failing = kind == allocation; }
void refuse_once(long n) { fail(allocation, n), keeps_failing = false; }
bool fault_fired() { return fired; }

void lose_contexts() {
  for (auto &[queue, lost] : queues()) lost = true;
}

}  // namespace spy

#define REAL(function)                                                                             \
  [] {                                                                                             \
    static const auto real = reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function)); \
    return real;                                                                                   \
  }()

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
  constexpr cl_int platform_not_found = -1001;
  return spy::disguise.no_platform ? platform_not_found : REAL(clGetPlatformIDs)(room, platforms, count);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void *value, size_t *needed) {
  const cl_int status = REAL(clGetDeviceInfo)(device, name, size, value, needed);
  if (status != CL_SUCCESS || !value) return status;
  const spy::Disguise &mask = spy::disguise;
  std::array<char, 256> device_name{};
  REAL(clGetDeviceInfo)(device, CL_DEVICE_NAME, device_name.size(), device_name.data(), nullptr);
  if (std::string(device_name.data()).find(mask.only_on) == std::string::npos) return status;
  if (name == CL_DEVICE_DOUBLE_FP_CONFIG && mask.no_double) spy::answer<cl_device_fp_config>(value, 0);
  if (name == CL_DEVICE_TYPE && mask.nvidia_gpu) *static_cast<cl_device_type *>(value) |= CL_DEVICE_TYPE_GPU;
  if (name == CL_DEVICE_VENDOR_ID && mask.nvidia_gpu) spy::answer<cl_uint>(value, 0x10DE);
  if (name == CL_DEVICE_MAX_WORK_GROUP_SIZE && mask.group_size) spy::answer(value, mask.group_size);
  if (name == CL_DEVICE_GLOBAL_MEM_SIZE && mask.memory) spy::answer<cl_ulong>(value, mask.memory);
  if (name == CL_DEVICE_MAX_MEM_ALLOC_SIZE && mask.largest_buffer) spy::answer<cl_ulong>(value, mask.largest_buffer);
  if (name == CL_DEVICE_MAX_COMPUTE_UNITS && mask.compute_units) spy::answer<cl_uint>(value, mask.compute_units);
  if (name == CL_DEVICE_COMPILER_AVAILABLE && mask.no_compiler) spy::answer<cl_bool>(value, CL_FALSE);
  return status;
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name, size_t size,
                                void *value, size_t *needed) {
  const cl_int status = REAL(clGetKernelWorkGroupInfo)(kernel, device, name, size, value, needed);
  if (value && name == CL_KERNEL_PRIVATE_MEM_SIZE && spy::disguise.private_memory_per_scalar) {
    const std::size_t block_size = spy::block_size_of(kernel, device);
    spy::answer<cl_ulong>(value, spy::disguise.private_memory_per_scalar * block_size * block_size);
  }
  return status;
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count, const cl_device_id *devices,
                           void(CL_CALLBACK *notify)(const char *, const void *, size_t, void *), void *data,
                           cl_int *status) {
  spy::log.calls_with_traps += fegetexcept() != 0;
  ++(gettid() == getpid() ? spy::log.contexts_on_main_thread : spy::log.contexts_on_other_threads);
  return REAL(clCreateContext)(properties, count, devices, notify, data, status);
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device, cl_command_queue_properties properties,
                                      cl_int *status) {
  cl_command_queue queue = REAL(clCreateCommandQueue)(context, device, properties, status);
  spy::queues()[queue] = false;
  return queue;
}

cl_int clFinish(cl_command_queue queue) {
  const cl_int status = REAL(clFinish)(queue);
  return spy::is_lost(queue) ? CL_INVALID_COMMAND_QUEUE : status;
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t bytes, void *host, cl_int *status) {
  const bool is_staging = flags == CL_MEM_ALLOC_HOST_PTR;  // host memory of a fixed size, which only a GPU gets
  if (!is_staging) spy::log.largest_allocation = std::max(spy::log.largest_allocation, bytes);
  if (spy::exceeds(spy::disguise.left_on_host, bytes)) throw std::bad_alloc();
  const bool fits = !spy::exceeds(spy::disguise.left_on_device, bytes);
  if (spy::fails(spy::allocation) || (!fits && !spy::disguise.refuses_at_first_use)) {
    *status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return nullptr;
  }
  cl_mem buffer = REAL(clCreateBuffer)(context, flags, bytes, host, status);
  if (buffer) spy::live()[buffer] = {bytes, 1, fits};
  return buffer;
}

cl_mem clCreateSubBuffer(cl_mem whole, cl_mem_flags flags, cl_buffer_create_type type, const void *region,
                         cl_int *status) {
  cl_mem piece = REAL(clCreateSubBuffer)(whole, flags, type, region, status);
  if (piece) spy::live()[piece] = {0, 1, /*has_memory=*/true};
  return piece;
}

cl_int clRetainMemObject(cl_mem buffer) {
  ++spy::live().at(buffer).references;
  return REAL(clRetainMemObject)(buffer);
}

cl_int clReleaseMemObject(cl_mem buffer) {
  if (--spy::live().at(buffer).references == 0) spy::live().erase(buffer);
  return REAL(clReleaseMemObject)(buffer);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                      void(CL_CALLBACK *notify)(cl_program, void *), void *data) {
  spy::log.builds.push_back(spy::file_of(program) + " " + (options ? options : ""));
  spy::log.calls_with_traps += fegetexcept() != 0;
  // A definition that breaks the source, so that the compiler has a real complaint.
  if (spy::fails(spy::build) || spy::disguise.faulty_compiler)
    options = "-DBLOCK_ROWS=1 -DBLOCK_COLUMNS=1 -DRIGHT_HAND_SIDES=1 -DGROUP=1 -Dget_global_id=undeclared_name";
  return REAL(clBuildProgram)(program, count, devices, options, notify, data);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                              const size_t *global, const size_t *local, cl_uint waits, const cl_event *wait_list,
                              cl_event *event) {
  if (spy::fails(spy::launch)) return CL_OUT_OF_RESOURCES;
  if (spy::is_lost(queue)) return CL_INVALID_COMMAND_QUEUE;
  if (spy::disguise.group_size && local && *local > spy::disguise.group_size) return CL_INVALID_WORK_GROUP_SIZE;
  return REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, global, local, waits, wait_list, event);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t bytes,
                           void *to, cl_uint waits, const cl_event *wait_list, cl_event *event) {
  if (spy::fails(spy::read)) return CL_OUT_OF_RESOURCES;
  if (const cl_int refusal = spy::refusal_of(queue, buffer)) return refusal;
  spy::log.transfers.push_back(bytes);
  return REAL(clEnqueueReadBuffer)(queue, buffer, blocking, offset, bytes, to, waits, wait_list, event);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t bytes,
                            const void *from, cl_uint waits, const cl_event *wait_list, cl_event *event) {
  if (spy::fails(spy::write)) return CL_OUT_OF_RESOURCES;
  if (const cl_int refusal = spy::refusal_of(queue, buffer)) return refusal;
  spy::log.transfers.push_back(bytes);
  return REAL(clEnqueueWriteBuffer)(queue, buffer, blocking, offset, bytes, from, waits, wait_list, event);
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern, size_t pattern_bytes,
                           size_t offset, size_t bytes, cl_uint waits, const cl_event *wait_list, cl_event *event) {
  if (const cl_int refusal = spy::refusal_of(queue, buffer)) return refusal;
  return REAL(clEnqueueFillBuffer)(queue, buffer, pattern, pattern_bytes, offset, bytes, waits, wait_list, event);
}

int posix_fallocate(int file, off_t offset, off_t bytes) {
  return spy::disguise.shared_memory_is_full ? ENOSPC : REAL(posix_fallocate)(file, offset, bytes);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
