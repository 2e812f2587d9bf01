// The frames that a server and its workers exchange. docs/kernel-server.md has the format.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace qkern::gpu::server {

using Bytes = std::vector<std::byte>;
using Deadline = std::chrono::steady_clock::time_point;

inline constexpr Deadline kNoDeadline = Deadline::max();
inline constexpr std::uint64_t kMaxPayloadBytes = std::uint64_t{1} << 30;

enum class FrameKind : std::uint32_t {
  hello = 1,     // a worker's first frame: its fingerprint
  request,       // a call's fields
  result,        // its output
  bad_argument,  // a message; the worker carries on
  failure,       // a message; the worker exits
};

struct FrameHeader {
  static FrameHeader of(FrameKind kind, std::uint64_t length, std::uint64_t payload_checksum);

  std::uint32_t magic;
  FrameKind kind;
  std::uint64_t length;
  std::uint64_t payload_checksum;
  std::uint64_t header_checksum;  // of the fields above, so that a bad length is never waited for
};

struct Frame {
  std::string text() const {
    return {reinterpret_cast<const char*>(payload.data()), payload.size()};
  }

  FrameKind kind;
  Bytes payload;
};

// A short, oversized or garbled frame, or a pipe that failed.
class BadFrame : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class PipeClosed : public std::runtime_error {
 public:
  PipeClosed() : std::runtime_error("the pipe is closed") {}
};

class TimedOut : public std::runtime_error {
 public:
  TimedOut() : std::runtime_error("the deadline has passed") {}
};

// A deadline needs a non-blocking descriptor. A closed pipe throws, and raises no SIGPIPE.
void write_frame(int descriptor, FrameKind kind, std::span<const std::byte> payload,
                 Deadline deadline = kNoDeadline);

// Throws PipeClosed if the pipe ends between frames, and BadFrame if it ends within one.
Frame read_frame(int descriptor, Deadline deadline = kNoDeadline);

}  // namespace qkern::gpu::server
