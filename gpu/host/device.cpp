#include <qkern/gpu/device.hpp>

#include "host/arguments.hpp"
#include "host/per_device.hpp"
#include "host/runtime.hpp"
#include "host/scratch.hpp"
#include "kernels/fragments.hpp"

namespace qkern::gpu {
namespace {

thread_local const char* last_kernel = "";

// On CUDA each HIP name is a macro, so spell out the one that was really called.
std::string name_on_backend(std::string call) {
  if (kBackend == Backend::cuda && call.starts_with("hip")) call.replace(0, 3, "cuda");
  return call;
}

std::string describe(hipError_t status, const char* call) {
  static_cast<void>(hipGetLastError());  // the application must not find it as its own
  return name_on_backend(call) + " failed: " + hipGetErrorString(status);
}

DeviceInfo query_device() {
  const int device = current_device();
  hipDeviceProp_t properties{};
  check(hipGetDeviceProperties(&properties, device), "hipGetDeviceProperties");
  int clock_khz = 0;
  check(hipDeviceGetAttribute(&clock_khz, hipDeviceAttributeClockRate, device),
        "hipDeviceGetAttribute");
  const std::string architecture = architecture_of(properties);
  const kernels::MatrixInstruction instruction = kernels::matrix_instruction_of(architecture);
  return {.name = properties.name,
          .architecture = architecture,
          .wavefront = static_cast<unsigned>(properties.warpSize),
          .compute_units = static_cast<unsigned>(properties.multiProcessorCount),
          .clock_mhz = static_cast<unsigned>(clock_khz / 1000),
          .memory_bytes = properties.totalGlobalMem,
          .l2_bytes = static_cast<std::size_t>(properties.l2CacheSize),
          .matrix_cores = instruction != kernels::MatrixInstruction::none,
          .half_matrix_cores = kernels::has_half_twin(instruction)};
}

hipStream_t create_stream() {
  hipStream_t stream{};
  // While a blocking stream is captured, any use of the default stream would spoil the graph.
  check(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking), "hipStreamCreateWithFlags");
  return stream;
}

void destroy_stream(void* stream) {
  const OutsideCapture outside;
  static_cast<void>(hipStreamSynchronize(static_cast<hipStream_t>(stream)));
  release_scratch(stream);
  static_cast<void>(hipStreamDestroy(static_cast<hipStream_t>(stream)));
}

hipStream_t live_handle(const Stream& stream) {
  void* handle = stream.native_handle();
  if (handle == nullptr) Arguments("gpu::Stream").refuse("this stream has been moved from");
  return static_cast<hipStream_t>(handle);
}

hipEvent_t create_event() {
  hipEvent_t event{};
  check(hipEventCreate(&event), "hipEventCreate");
  return event;
}

hipEvent_t event_of(void* handle) {
  if (handle == nullptr) Arguments("gpu::Event").refuse("this event has been moved from");
  return static_cast<hipEvent_t>(handle);
}

void destroy_event(void* event) {
  static_cast<void>(hipEventDestroy(static_cast<hipEvent_t>(event)));
}

}  // namespace

void check(hipError_t status, const char* call) {
  if (status != hipSuccess) throw Error("qkern::gpu: " + describe(status, call));
}

void check_launch(hipError_t status, const char* kernel) {
  check(status, kernel);
  last_kernel = kernel;
}

std::string_view last_kernel_name() {
  return last_kernel;
}

Backend backend() {
  return kBackend;
}

std::string_view backend_name() {
  return kBackend == Backend::hip ? "hip" : (kBackend == Backend::cuda ? "cuda" : "emulator");
}

std::optional<std::string> unavailable_reason() {
  int count = 0;
  const hipError_t status = hipGetDeviceCount(&count);
  if (status != hipSuccess) {
    return (means_no_device(status) ? "no device: " : "the GPU driver is unusable: ") +
           describe(status, "hipGetDeviceCount");
  }
  if (count == 0) return "no device: the runtime found none";
  return std::nullopt;
}

bool device_is_absent() {
  return unavailable_reason().value_or("").starts_with("no device: ");
}

int device_count() {
  int count = 0;
  check(hipGetDeviceCount(&count), "hipGetDeviceCount");
  return count;
}

int current_device() {
  int device = 0;
  if (const hipError_t status = hipGetDevice(&device); status != hipSuccess) {
    throw Error("qkern::gpu: " + unavailable_reason().value_or(describe(status, "hipGetDevice")));
  }
  return device;
}

void set_current_device(int device) {
  check(hipSetDevice(device), "hipSetDevice");
}

const DeviceInfo& device_info() {
  return once_per_device<query_device>();
}

void synchronize() {
  check(hipDeviceSynchronize(), "hipDeviceSynchronize");
}

void* checked_stream(Launch launch) {
  if (launch.native_stream != nullptr) {
    const Arguments check("gpu::Launch");
    if (launch.stream != nullptr) check.refuse("it has both a stream and a native_stream");
    // One handle for many streams, which would then share their quantized activations.
    if (launch.native_stream == hipStreamPerThread) {
      check.refuse("native_stream is the per-thread default stream; pass one that you created");
    }
  }
  if (launch.stream == nullptr) return launch.native_stream;
  void* handle = live_handle(*launch.stream);
  if (const int device = launch.stream->device(); device != current_device()) {
    Arguments("gpu::Stream")
        .refuse("this stream is on device " + std::to_string(device) +
                ", but this thread's current device is " + std::to_string(current_device()));
  }
  return handle;
}

void release_stream_memory(void* native_stream) {
  check(hipStreamSynchronize(static_cast<hipStream_t>(native_stream)), "hipStreamSynchronize");
  release_scratch(native_stream);
}

Stream::Stream() : handle_(create_stream(), destroy_stream), device_(current_device()) {}

void Stream::synchronize() const {
  check(hipStreamSynchronize(live_handle(*this)), "hipStreamSynchronize");
}

Event::Event() : handle_(create_event(), destroy_event) {}

void Event::record(Launch launch) {
  check(hipEventRecord(event_of(handle_.get()), stream_of(launch)), "hipEventRecord");
}

double Event::seconds_since(const Event& start) const {
  const auto stop = event_of(handle_.get());
  check(hipEventSynchronize(stop), "hipEventSynchronize");
  float milliseconds = 0;
  check(hipEventElapsedTime(&milliseconds, event_of(start.handle_.get()), stop),
        "hipEventElapsedTime");
  return milliseconds / 1e3;
}

}  // namespace qkern::gpu
