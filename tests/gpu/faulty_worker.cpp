// An echo worker that misbehaves in the way that the request's text names.
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "server/request.hpp"

namespace {

using namespace qkern::gpu::server;

void write_raw(std::span<const std::byte> bytes) {
  if (write(STDOUT_FILENO, bytes.data(), bytes.size()) < 0) std::_Exit(EXIT_FAILURE);
}

void answer(const Bytes& request) {
  const std::string fault(reinterpret_cast<const char*>(request.data()), request.size());
  if (fault == "crash") raise(SIGKILL);
  if (fault == "exit") std::_Exit(3);
  if (fault == "hang") pause();
  if (fault == "short") {
    write_raw(bytes_of(FrameHeader::of(FrameKind::result, 2 * request.size(), 0)));
    write_raw(request);
    std::_Exit(EXIT_SUCCESS);
  }
  if (fault == "oversized") {
    write_raw(bytes_of(FrameHeader::of(FrameKind::result, kMaxPayloadBytes + 1, 0)));
  } else if (fault == "bad header") {
    write_raw(Bytes(sizeof(FrameHeader), std::byte{'x'}));
  } else if (fault == "bad payload") {
    write_raw(bytes_of(FrameHeader::of(FrameKind::result, request.size(), 0)));
    write_raw(request);
  } else if (fault == "wrong size") {
    write_frame(STDOUT_FILENO, FrameKind::result, {});
  } else {
    write_frame(STDOUT_FILENO, fault == "device fault" ? FrameKind::failure : FrameKind::result,
                request);
  }
}

}  // namespace

// As any worker but echo, it is a stale one.
int main(int argc, char** argv) try {
  const bool stale = argc < 2 || std::string_view(argv[1]) != "echo";
  const std::string_view fingerprint = stale ? "0123456789abcdef" : qkern::gpu::fingerprint();
  write_frame(STDOUT_FILENO, FrameKind::hello, std::as_bytes(std::span(fingerprint)));
  for (;;) answer(RequestReader(read_frame(STDIN_FILENO).payload).array<std::byte>());
} catch (const std::exception&) {
  return EXIT_FAILURE;
}
