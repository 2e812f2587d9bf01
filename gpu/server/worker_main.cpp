// qkern-gpu-worker: answers one kernel type's requests, from standard input to standard output.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "server/handlers.hpp"

namespace qkern::gpu::server {
namespace {

// An idle worker sees its pipe close, but one stuck in a kernel does not. PR_SET_PDEATHSIG is no
// help: it fires when the thread that started the worker ends, though the process lives on.
void exit_with_parent(pid_t parent) {
  std::thread([parent] {
    while (getppid() == parent) std::this_thread::sleep_for(std::chrono::milliseconds(50));
    std::_Exit(EXIT_FAILURE);
  }).detach();
}

void write_text(int descriptor, FrameKind kind, std::string_view text) {
  write_frame(descriptor, kind, std::as_bytes(std::span(text)));
}

void answer(KernelType type, int device, const Frame& request, int replies) {
  if (request.kind != FrameKind::request) throw BadFrame("garbled frame: expected a request");
  // Not at start-up, when the caller is not yet waiting to hear of a failure.
  if (type != KernelType::echo && device != 0) set_current_device(device);
  try {
    write_frame(replies, FrameKind::result, handle(type, request.payload));
  } catch (const std::invalid_argument& error) {
    write_text(replies, FrameKind::bad_argument, error.what());
  }
}

// GPU runtimes print, which must not end up among the frames. Returns the frames' new descriptor.
int divert_printing() {
  if (fcntl(STDERR_FILENO, F_GETFD) < 0) dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
  std::signal(SIGTTOU, SIG_IGN);  // a terminal may otherwise stop a background process that prints
  const int replies = dup(STDOUT_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  return replies;
}

int serve(KernelType type, int device) {
  const int replies = divert_printing();
  try {
    write_text(replies, FrameKind::hello, fingerprint());
    for (;;) answer(type, device, read_frame(STDIN_FILENO), replies);
  } catch (const PipeClosed&) {
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    // After a bad frame or a device fault, nothing in this process can be trusted.
    write_text(replies, FrameKind::failure, error.what());
    return EXIT_FAILURE;
  }
}

// -1 unless the whole text is a number.
int number_in(std::string_view text) {
  int number = -1;
  const char* end = text.data() + text.size();
  return std::from_chars(text.data(), end, number).ptr == end ? number : -1;
}

int run(std::span<char*> arguments) {
  if (arguments.size() == 1 && std::string_view(arguments[0]) == "--fingerprint") {
    std::puts(std::string(fingerprint()).c_str());
    if (std::fflush(stdout) == 0) return EXIT_SUCCESS;
    throw std::runtime_error("cannot write to standard output");
  }
  if (arguments.size() == 2 || arguments.size() == 3) {
    const auto name =
        std::find(kKernelNames.begin(), kKernelNames.end(), std::string_view(arguments[0]));
    const pid_t parent = number_in(arguments[1]);
    const int device = arguments.size() == 3 ? number_in(arguments[2]) : 0;
    if (name != kKernelNames.end() && parent > 0 && device >= 0) {
      exit_with_parent(parent);
      return serve(static_cast<KernelType>(name - kKernelNames.begin()), device);
    }
  }
  std::fputs(
      "qkern::gpu::KernelServer starts this program.\n"
      "usage: qkern-gpu-worker KERNEL PARENT_PID [DEVICE]\n"
      "       qkern-gpu-worker --fingerprint\n",
      stderr);
  return 2;
}

}  // namespace
}  // namespace qkern::gpu::server

int main(int argc, char** argv) {
  try {
    return qkern::gpu::server::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "qkern-gpu-worker: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
