#include "server/frame.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>

namespace qkern::gpu::server {
namespace {

constexpr std::uint32_t kMagic = 0x3153'4b51;  // "QKS1"

// Each step is a bijection of the sum, so a change to any one word changes the result.
std::uint64_t checksum(std::span<const std::byte> bytes) {
  std::uint64_t sum = bytes.size() + 1;
  for (std::size_t i = 0; i < bytes.size(); i += sizeof sum) {
    std::uint64_t word = 0;
    if (bytes.size() - i >= sizeof word) {
      std::memcpy(&word, &bytes[i], sizeof word);
    } else {
      std::memcpy(&word, &bytes[i], bytes.size() - i);
    }
    sum = std::rotl((sum ^ word) * 0x9e37'79b9'7f4a'7c15, 29);
  }
  return sum;
}

std::uint64_t checksum_of_fields(const FrameHeader& header) {
  return checksum(
      std::as_bytes(std::span(&header, 1)).first(offsetof(FrameHeader, header_checksum)));
}

// Holds SIGPIPE back from this thread and discards the one that a write raises. Ignoring the signal
// instead would change it for the whole of the caller's process.
class SigpipeShield {
 public:
  SigpipeShield() {
    sigemptyset(&sigpipe_);
    sigaddset(&sigpipe_, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &sigpipe_, &previous_);
  }
  SigpipeShield(const SigpipeShield&) = delete;
  SigpipeShield& operator=(const SigpipeShield&) = delete;
  ~SigpipeShield() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

  void discard() const {
    const timespec now{};
    sigtimedwait(&sigpipe_, nullptr, &now);
  }

 private:
  sigset_t sigpipe_{};
  sigset_t previous_{};
};

// Called when a read or write returned -1: waits until it is worth trying again.
void wait_to_retry(int descriptor, short event, Deadline deadline) {
  if (errno != EAGAIN && errno != EINTR) {
    throw BadFrame("the pipe failed: " + std::generic_category().message(errno));
  }
  using std::chrono::milliseconds;
  const auto left = std::chrono::ceil<milliseconds>(deadline - std::chrono::steady_clock::now());
  if (left.count() <= 0) throw TimedOut();
  pollfd pipe{.fd = descriptor, .events = event, .revents = 0};
  poll(&pipe, 1, static_cast<int>(std::min(left, milliseconds(60'000)).count()));
}

void write_all(int descriptor, std::span<const std::byte> bytes, const SigpipeShield& shield,
               Deadline deadline) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes = bytes.subspan(static_cast<std::size_t>(count));
    } else if (errno == EPIPE) {
      shield.discard();
      throw PipeClosed();
    } else {
      wait_to_retry(descriptor, POLLOUT, deadline);
    }
  }
}

// Returns how many bytes came before the pipe ended.
std::size_t read_all(int descriptor, std::span<std::byte> bytes, Deadline deadline) {
  std::size_t done = 0;
  while (done < bytes.size()) {
    const ssize_t count = read(descriptor, &bytes[done], bytes.size() - done);
    if (count == 0) break;
    if (count > 0) {
      done += static_cast<std::size_t>(count);
    } else {
      wait_to_retry(descriptor, POLLIN, deadline);
    }
  }
  return done;
}

void require_whole(const char* part, std::size_t received, std::size_t expected) {
  if (received == expected) return;
  throw BadFrame("short frame: " + std::to_string(received) + " of the " + part + "'s " +
                 std::to_string(expected) + " bytes");
}

}  // namespace

FrameHeader FrameHeader::of(FrameKind kind, std::uint64_t length, std::uint64_t payload_checksum) {
  FrameHeader header{kMagic, kind, length, payload_checksum, 0};
  header.header_checksum = checksum_of_fields(header);
  return header;
}

void write_frame(int descriptor, FrameKind kind, std::span<const std::byte> payload,
                 Deadline deadline) {
  const FrameHeader header = FrameHeader::of(kind, payload.size(), checksum(payload));
  const SigpipeShield shield;
  write_all(descriptor, std::as_bytes(std::span(&header, 1)), shield, deadline);
  write_all(descriptor, payload, shield, deadline);
}

Frame read_frame(int descriptor, Deadline deadline) {
  FrameHeader header{};
  const std::size_t received =
      read_all(descriptor, std::as_writable_bytes(std::span(&header, 1)), deadline);
  if (received == 0) throw PipeClosed();
  require_whole("header", received, sizeof header);
  if (header.magic != kMagic || header.header_checksum != checksum_of_fields(header)) {
    throw BadFrame("garbled frame: the header fails its checksum");
  }
  if (header.length > kMaxPayloadBytes) {
    throw BadFrame("oversized frame: " + std::to_string(header.length) +
                   " bytes, over the limit of " + std::to_string(kMaxPayloadBytes));
  }
  Frame frame{header.kind, Bytes(header.length)};
  require_whole("payload", read_all(descriptor, frame.payload, deadline), frame.payload.size());
  if (header.payload_checksum != checksum(frame.payload)) {
    throw BadFrame("garbled frame: the payload fails its checksum");
  }
  return frame;
}

}  // namespace qkern::gpu::server
