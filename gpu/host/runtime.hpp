// What everything that calls the HIP runtime shares.
#pragma once

#include <qkern/gpu/device.hpp>

#include "hip_host.hpp"
#include "host/stream.hpp"

namespace qkern::gpu {

// Throws an Error that names `call` unless it succeeded.
void check(hipError_t status, const char* call);

// The same for the status of a launch, which it also records for last_kernel_name().
void check_launch(hipError_t status, const char* kernel);

// While it lives, this thread may allocate, free and wait for other streams without spoiling a
// graph that is being captured.
class OutsideCapture {
 public:
  OutsideCapture() { exchange(); }
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;
  ~OutsideCapture() { exchange(); }

 private:
  // Without a device it fails, as the call that it guards then does.
  void exchange() { static_cast<void>(hipThreadExchangeStreamCaptureMode(&mode_)); }

  hipStreamCaptureMode mode_ = hipStreamCaptureModeRelaxed;
};

inline hipStream_t stream_of(Launch launch) {
  return static_cast<hipStream_t>(checked_stream(launch));
}

}  // namespace qkern::gpu
