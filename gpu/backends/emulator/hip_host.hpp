// The HIP runtime calls that qkern uses, on the CPU.
#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include <qkern/gpu/device.hpp>

// A namespace keeps these from clashing with a real HIP runtime in the same program.
namespace qkern::gpu {

inline constexpr Backend kBackend = Backend::emulator;

enum hipError_t {
  hipSuccess,
  hipErrorOutOfMemory,
  hipErrorInvalidValue,
  hipErrorInvalidDevice,
  hipErrorLaunchFailure,
  hipErrorNoDevice,
  hipErrorStreamCaptureUnsupported
};
enum hipMemcpyKind { hipMemcpyHostToDevice, hipMemcpyDeviceToHost, hipMemcpyDeviceToDevice };
enum hipDeviceAttribute_t { hipDeviceAttributeClockRate };
enum hipStreamCaptureMode { hipStreamCaptureModeThreadLocal, hipStreamCaptureModeRelaxed };
enum hipStreamFlags { hipStreamDefault, hipStreamNonBlocking };

using hipStream_t = struct EmulatedStream*;
using hipGraph_t = struct EmulatedGraph*;
using hipGraphExec_t = hipGraph_t;
using hipEvent_t = struct EmulatedEvent*;

extern EmulatedStream* const hipStreamPerThread;

struct hipDeviceProp_t {
  const char* name;
  const char* gcnArchName;
  int warpSize;
  int multiProcessorCount;
  std::size_t totalGlobalMem;
  int l2CacheSize;
};

hipError_t hipGetDeviceCount(int* count);
hipError_t hipGetDevice(int* device);
hipError_t hipSetDevice(int device);
hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device);
hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device);
hipError_t hipDeviceSynchronize();
hipError_t hipGetLastError();
const char* hipGetErrorString(hipError_t error);

hipError_t hipMalloc(void** memory, std::size_t bytes);
hipError_t hipFree(void* memory);
hipError_t hipMemcpyAsync(void* to, const void* from, std::size_t bytes, hipMemcpyKind,
                          hipStream_t);
hipError_t hipMemsetAsync(void* memory, int value, std::size_t bytes, hipStream_t);

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, hipStreamFlags flags);
hipError_t hipStreamDestroy(hipStream_t stream);
hipError_t hipStreamSynchronize(hipStream_t stream);

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode);
hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph);
hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* mode);
hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* runnable, hipGraph_t graph, unsigned flags);
hipError_t hipGraphLaunch(hipGraphExec_t graph, hipStream_t stream);
hipError_t hipGraphDestroy(hipGraph_t graph);
hipError_t hipGraphExecDestroy(hipGraphExec_t graph);

hipError_t hipEventCreate(hipEvent_t* event);
hipError_t hipEventDestroy(hipEvent_t event);
hipError_t hipEventRecord(hipEvent_t event, hipStream_t);
hipError_t hipEventSynchronize(hipEvent_t event);
hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop);

// Queues `kernel`, to run once for each thread of a grid on the current device.
hipError_t emulate_launch(unsigned blocks, unsigned threads, std::function<void()> kernel,
                          hipStream_t stream);

inline bool means_no_device(hipError_t status) {
  return status == hipErrorNoDevice;
}

inline std::string architecture_of(const hipDeviceProp_t& properties) {
  return properties.gcnArchName;
}

}  // namespace qkern::gpu
