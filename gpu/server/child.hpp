#pragma once

#include <sys/types.h>

#include <string>

namespace qkern::gpu::server {

// Both ends are closed on exec, so that no other child keeps a worker's pipe open. Neither is
// ever a standard descriptor.
class Pipe {
 public:
  enum End { kRead, kWrite };

  Pipe();
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe();

  int operator[](End end) const { return ends_[end]; }
  void close(End end);

 private:
  int ends_[2]{};
};

// A worker process, with non-blocking pipes to its standard input and from its standard output.
class Child {
 public:
  // Throws std::system_error if the program cannot be started.
  Child(const std::string& program, const std::string& kernel, int device = 0);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t pid() const { return pid_; }
  int requests() const { return requests_[Pipe::kWrite]; }
  int replies() const { return replies_[Pipe::kRead]; }

  // Kills the process if it still runs, reaps it, and says how it ended.
  std::string stop();

 private:
  int kill_and_reap();

  Pipe requests_;
  Pipe replies_;
  pid_t pid_ = 0;
};

}  // namespace qkern::gpu::server
