// Devices, errors and memory.
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <string_view>
#include <utility>

#include "emulator.hpp"
#include "streams.hpp"

namespace qkern::gpu {
namespace {

using emulator::failure;

constexpr std::size_t kMemoryBytes = std::size_t{4} << 30;
constexpr std::size_t kAllocationAlignment = 256;

thread_local hipError_t last_error = hipSuccess;
thread_local int device_in_use = 0;

std::string_view environment(const char* name, const char* fallback) {
  const char* value = std::getenv(name);
  return value && *value ? value : fallback;
}

// None if one of them is unknown.
std::vector<emulator::Device> devices_asked_for() {
  const std::string_view wavefront = environment("QKERN_EMULATOR_WAVEFRONT", "64");
  if (wavefront != "32" && wavefront != "64") return {};
  std::istringstream names(
      std::string(environment("QKERN_EMULATOR_DEVICES", wavefront == "64" ? "gfx90a" : "gfx1030")));
  const bool old_target = environment("QKERN_EMULATOR_OLD_TARGET", "0") == "1";
  std::vector<emulator::Device> devices;
  for (std::string name; std::getline(names, name, ',');) {
    if (!name.starts_with("gfx") && !name.starts_with("sm_")) return {};
    devices.push_back(
        {name, name.starts_with("gfx9") ? 64U : 32U,
         old_target ? kernels::MatrixInstruction::none : kernels::matrix_instruction_of(name)});
  }
  return devices;
}

// Null if there is none of that number.
const emulator::Device* find_device(int device) {
  const emulator::Model* model = emulator::model();
  if (model == nullptr || device < 0 || device >= std::ssize(model->devices)) return nullptr;
  return &model->devices[static_cast<std::size_t>(device)];
}

}  // namespace

const emulator::Model* emulator::model() {
  static const Model& model =
      *new Model{.devices = devices_asked_for(),
                 .faulty_matrix_cores = environment("QKERN_EMULATOR_FAULTY_MFMA", "0") == "1"};
  return model.devices.empty() ? nullptr : &model;
}

// As in CUDA and ROCm 7, it stays until it is asked for, whatever succeeds in between.
hipError_t emulator::failure(hipError_t error) {
  return last_error = error;
}

hipError_t emulate_launch(unsigned blocks, unsigned threads, std::function<void()> kernel,
                          hipStream_t stream) {
  const emulator::Device* device = find_device(device_in_use);
  if (device == nullptr) return failure(hipErrorInvalidValue);
  return emulator::enqueue(stream, [=, kernel = std::move(kernel)] {
    return run_grid(*device, blocks, threads, kernel) ? hipSuccess : failure(hipErrorLaunchFailure);
  });
}

hipError_t hipGetDeviceCount(int* count) {
  if (environment("QKERN_EMULATOR_DEVICES", "") == "none") return failure(hipErrorNoDevice);
  if (!emulator::model()) return failure(hipErrorInvalidValue);
  *count = static_cast<int>(emulator::model()->devices.size());
  return hipSuccess;
}

hipError_t hipGetDevice(int* device) {
  if (!emulator::model()) return failure(hipErrorInvalidValue);
  *device = device_in_use;
  return hipSuccess;
}

hipError_t hipSetDevice(int device) {
  if (find_device(device) == nullptr) return failure(hipErrorInvalidDevice);
  device_in_use = device;
  return hipSuccess;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
  const emulator::Device* found = find_device(device);
  if (found == nullptr) return failure(hipErrorInvalidDevice);
  *properties = {.name = "CPU emulator",
                 .gcnArchName = found->architecture.c_str(),
                 .warpSize = static_cast<int>(found->wavefront),
                 .multiProcessorCount = 2,  // the fewest that one tile leaves half idle
                 .totalGlobalMem = kMemoryBytes,
                 .l2CacheSize = 0};
  return hipSuccess;
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t, int /*device*/) {
  *value = 0;  // the emulator has no clock rate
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
      return "QKERN_EMULATOR_WAVEFRONT must be 32 or 64, and QKERN_EMULATOR_DEVICES a list such as "
             "gfx942,sm_80";
    case hipErrorInvalidDevice:
      return "invalid device ordinal";
    case hipErrorLaunchFailure:
      return "the grid is invalid, or only part of a wavefront reached a cross-lane operation";
    case hipErrorNoDevice:
      return "QKERN_EMULATOR_DEVICES is none";
    case hipErrorStreamCaptureUnsupported:
      return "not permitted while a stream is captured";
    case hipSuccess:
      break;
  }
  return "no error";
}

// Exactly the size asked for, so that AddressSanitizer sees an overrun, and full of NaNs, so that
// a result shows a read of memory that nothing wrote.
hipError_t hipMalloc(void** memory, std::size_t bytes) {
  if (const hipError_t status = emulator::refuse_in_capture(); status != hipSuccess) return status;
  if (bytes > kMemoryBytes || posix_memalign(memory, kAllocationAlignment, bytes) != 0) {
    return failure(hipErrorOutOfMemory);
  }
  std::memset(*memory, 0xff, bytes);
  return hipSuccess;
}

hipError_t hipFree(void* memory) {
  if (const hipError_t status = emulator::refuse_in_capture(); status != hipSuccess) return status;
  const hipError_t status = emulator::finish_every_stream();
  std::free(memory);
  return status;
}

hipError_t hipMemcpyAsync(void* to, const void* from, std::size_t bytes, hipMemcpyKind,
                          hipStream_t stream) {
  return emulator::enqueue(stream, [=] {
    std::memcpy(to, from, bytes);
    return hipSuccess;
  });
}

hipError_t hipMemsetAsync(void* memory, int value, std::size_t bytes, hipStream_t stream) {
  return emulator::enqueue(stream, [=] {
    std::memset(memory, value, bytes);
    return hipSuccess;
  });
}

}  // namespace qkern::gpu
