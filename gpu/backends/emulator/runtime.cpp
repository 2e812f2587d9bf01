#include <chrono>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <utility>

#include "emulator.hpp"
#include "hip_host.hpp"

namespace qkern::gpu {
namespace {

constexpr std::size_t kMemoryBytes = std::size_t{4} << 30;
constexpr std::size_t kAllocationAlignment = 256;

thread_local hipError_t last_error = hipSuccess;

std::string_view environment(const char* name, const char* fallback) {
  const char* value = std::getenv(name);
  return value && *value ? value : fallback;
}

}  // namespace

const emulator::Model* emulator::model() {
  static const Model model = [] {
    const std::string_view wavefront = environment("QKERN_EMULATOR_WAVEFRONT", "64");
    return Model{.wavefront = wavefront == "64" ? 64U : (wavefront == "32" ? 32U : 0U),
                 .faulty_matrix_cores = environment("QKERN_EMULATOR_FAULTY_MFMA", "0") == "1"};
  }();
  return model.wavefront != 0 ? &model : nullptr;
}

void emulator::launch(unsigned blocks, unsigned threads, const std::function<void()>& kernel) {
  if (!run_grid(blocks, threads, kernel)) last_error = hipErrorLaunchFailure;
}

hipError_t hipGetDeviceCount(int* count) {
  if (!emulator::model()) return hipErrorInvalidValue;
  *count = 1;
  return hipSuccess;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int /*device*/) {
  if (!emulator::model()) return hipErrorInvalidValue;
  *properties = {.name = "CPU emulator",
                 .warpSize = static_cast<int>(emulator::model()->wavefront),
                 .multiProcessorCount = 1,
                 .totalGlobalMem = kMemoryBytes,
                 .l2CacheSize = 0};
  return hipSuccess;
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t, int /*device*/) {
  *value = 0;  // the emulator has no clock rate
  return hipSuccess;
}

hipError_t hipDeviceSynchronize() {
  return hipSuccess;
}

hipError_t hipGetLastError() {
  return std::exchange(last_error, hipSuccess);
}

const char* hipGetErrorString(hipError_t error) {
  switch (error) {
    case hipErrorOutOfMemory:
      return "out of memory";
    case hipErrorInvalidValue:
      return "QKERN_EMULATOR_WAVEFRONT must be 32 or 64";
    case hipErrorLaunchFailure:
      return "the grid is invalid, or only part of a wavefront reached a cross-lane operation";
    case hipSuccess:
      break;
  }
  return "no error";
}

// Exactly the size asked for, so that AddressSanitizer sees an overrun, and full of NaNs, so that
// a result shows a read of memory that nothing wrote.
hipError_t hipMalloc(void** memory, std::size_t bytes) {
  if (bytes > kMemoryBytes || posix_memalign(memory, kAllocationAlignment, bytes) != 0) {
    return hipErrorOutOfMemory;
  }
  std::memset(*memory, 0xff, bytes);
  return hipSuccess;
}

hipError_t hipFree(void* memory) {
  std::free(memory);
  return hipSuccess;
}

hipError_t hipMemcpyAsync(void* to, const void* from, std::size_t bytes, hipMemcpyKind,
                          hipStream_t) {
  std::memcpy(to, from, bytes);
  return hipSuccess;
}

hipError_t hipMemsetAsync(void* memory, int value, std::size_t bytes, hipStream_t) {
  std::memset(memory, value, bytes);
  return hipSuccess;
}

struct EmulatedStream {};

hipError_t hipStreamCreate(hipStream_t* stream) {
  *stream = new EmulatedStream;
  return hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t stream) {
  delete stream;
  return hipSuccess;
}

hipError_t hipStreamSynchronize(hipStream_t) {
  return hipSuccess;
}

struct EmulatedEvent {
  std::chrono::steady_clock::time_point time;
};

hipError_t hipEventCreate(hipEvent_t* event) {
  *event = new EmulatedEvent;
  return hipSuccess;
}

hipError_t hipEventDestroy(hipEvent_t event) {
  delete event;
  return hipSuccess;
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t) {
  event->time = std::chrono::steady_clock::now();
  return hipSuccess;
}

hipError_t hipEventSynchronize(hipEvent_t) {
  return hipSuccess;
}

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
  *milliseconds = std::chrono::duration<float, std::milli>(stop->time - start->time).count();
  return hipSuccess;
}

}  // namespace qkern::gpu
