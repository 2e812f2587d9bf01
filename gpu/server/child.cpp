#include "server/child.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <mutex>
#include <system_error>
#include <utility>
#include <vector>

namespace qkern::gpu::server {
namespace {

// Occupies whichever of descriptors 0 to 2 the caller has closed. A pipe that took one of them,
// even for a moment, would receive what the caller prints.
class StandardDescriptorsHeld {
 public:
  StandardDescriptorsHeld() {
    // Reads and writes on an O_PATH descriptor fail just as on a closed one.
    for (int held = 0; held >= 0 && held <= STDERR_FILENO;) {
      held = held_.emplace_back(open("/", O_PATH | O_CLOEXEC));
    }
  }
  ~StandardDescriptorsHeld() {
    for (const int held : held_) close(held);
  }

 private:
  static inline std::mutex mutex_;  // or one thread would free them while another needs them held
  std::lock_guard<std::mutex> lock_{mutex_};
  std::vector<int> held_;
};

}  // namespace

Pipe::Pipe() {
  const StandardDescriptorsHeld held;
  if (pipe2(ends_, O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
}

Pipe::~Pipe() {
  close(kRead);
  close(kWrite);
}

void Pipe::close(End end) {
  if (ends_[end] >= 0) ::close(std::exchange(ends_[end], -1));
}

Child::Child(const std::string& program, const std::string& kernel, int device) {
  const std::string parent = std::to_string(getpid());
  const std::string ordinal = std::to_string(device);
  // Device 0 goes unsaid, so that a worker too old to take one can still be reported as stale.
  const char* const arguments[] = {program.c_str(), kernel.c_str(), parent.c_str(),
                                   device != 0 ? ordinal.c_str() : nullptr, nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, requests_[Pipe::kRead], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, replies_[Pipe::kWrite], STDOUT_FILENO);
#if __GLIBC__ * 100 + __GLIBC_MINOR__ >= 234
  // A worker lives long, and would hold the caller's files and sockets open all that time.
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
#endif
  // A terminal's signals go to the caller's whole process group, and are for the caller to act on.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int error = posix_spawn(&pid_, program.c_str(), &actions, &attributes,
                                const_cast<char* const*>(arguments), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), program);

  requests_.close(Pipe::kRead);
  replies_.close(Pipe::kWrite);
  fcntl(requests(), F_SETFL, O_NONBLOCK);
  fcntl(replies(), F_SETFL, O_NONBLOCK);
}

Child::~Child() {
  kill_and_reap();
}

// Returns the wait status, or -1 if the process is not ours to reap: the program ignores SIGCHLD,
// or this is a fork of the process that started it.
int Child::kill_and_reap() {
  const pid_t pid = std::exchange(pid_, 0);
  int status = -1;
  if (pid == 0 || waitpid(pid, &status, WNOHANG) != 0) return status;
  kill(pid, SIGKILL);
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

std::string Child::stop() {
  const int status = kill_and_reap();
  if (status == -1) return "ended";
  if (WIFEXITED(status)) return "exited with status " + std::to_string(WEXITSTATUS(status));
  return "was killed by signal " + std::to_string(WTERMSIG(status)) + " (" +
         strsignal(WTERMSIG(status)) + ")";
}

}  // namespace qkern::gpu::server
