// The device, its streams and its events. qkern follows the calling thread's current device.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace qkern::gpu {

// A failure of the GPU runtime. The message names the call that failed.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

enum class Backend { hip, cuda, emulator };

// The back end that the library was built for.
Backend backend();
std::string_view backend_name();

// A hash of the library's source, compilers, flags and targets.
std::string_view fingerprint();

struct DeviceInfo {
  std::string name;
  std::string architecture;  // "gfx90a", "sm_90"
  unsigned wavefront = 0;
  unsigned compute_units = 0;
  unsigned clock_mhz = 0;
  std::size_t memory_bytes = 0;
  std::size_t l2_bytes = 0;
  bool matrix_cores = false;       // has an int8 matrix instruction that the kernels use
  bool half_matrix_cores = false;  // and one for gemm_f16
};

// Why kernels cannot run here, or nothing if they can.
std::optional<std::string> unavailable_reason();

// Whether that is for want of a device or of any driver. A driver that is too old, or that fails,
// is a fault and no absence.
bool device_is_absent();

// The runtime's own setting, which each thread has: the same as hipGetDevice and hipSetDevice.
// These and device_info() throw Error if there is no such device.
int device_count();
int current_device();
void set_current_device(int device);

// Of the current device.
const DeviceInfo& device_info();

// The kernel that this thread queued last, such as "scaled_tiled<MatrixCores>".
std::string_view last_kernel_name();

// Whether GEMMs run on the current device's matrix cores. The first call for a device checks them
// against the host; if that fails, it warns on stderr and the vector kernels take over.
bool matrix_cores_in_use();

// A queue of work on the device that was current when it was made. Calls refuse it on another
// device, and once it has been moved from. It and the default stream do not wait for each other.
class Stream {
 public:
  Stream();

  // Waits for all queued work, and throws Error if any of it failed.
  void synchronize() const;

  // The hipStream_t or cudaStream_t.
  void* native_handle() const { return handle_.get(); }

  int device() const { return device_; }

 private:
  std::unique_ptr<void, void (*)(void*)> handle_;
  int device_;
};

// The trailing argument of everything that queues device work.
struct Launch {
  const Stream* stream = nullptr;  // null: the default stream
  bool matrix_cores = true;        // false: the vector kernels, whatever the device has
  // In place of `stream`: your own hipStream_t or cudaStream_t, of the current device.
  void* native_stream = nullptr;
};

// Waits for a native_stream, and frees the memory that qkern's calls keep for it. Graphs that were
// captured on it must not run afterwards.
void release_stream_memory(void* native_stream);

// Waits for the work on every stream.
void synchronize();

// A point in a stream, stamped by the device's own clock.
class Event {
 public:
  Event();

  void record(Launch launch = {});

  // Waits until the device has reached this event.
  double seconds_since(const Event& start) const;

 private:
  std::unique_ptr<void, void (*)(void*)> handle_;
};

}  // namespace qkern::gpu
