// Child processes, started without a shell, that never outlive the object that started them.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstddef>
#include <exception>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace qkern::process {

using Seconds = std::chrono::duration<double>;

struct Command {
  std::vector<std::string> arguments;      // the first is the program; a bare name is found on PATH
  std::vector<std::string> environment{};  // "NAME=value" sets a variable, "NAME" removes one
  std::filesystem::path directory{};       // empty: the current one
  std::size_t output_limit = std::size_t{256} << 20;  // in bytes, of standard output
  std::function<void()> while_waiting{};  // called several times a second until the program ends
  int cpu = -1;                           // the only one that it may run on, unless negative
};

struct Result {
  enum class End { exited, signalled, timed_out };
  End end = End::exited;
  int code = 0;  // the exit status or the signal
  // Of more than the limit, which is 1 MiB for standard error, only the end is kept.
  std::string out;
  std::string err;
  bool out_cut = false;
  bool ever_waited = true;  // a thread of it, or of a program that it started, blocked

  bool ok() const { return end == End::exited && code == 0; }
  std::string describe() const;  // such as "exited with status 1"
};

// Runs to the end or the limit. Throws std::system_error if the program cannot be started.
Result run(const Command& command, Seconds limit);

std::optional<std::filesystem::path> find_program(const std::string& name);

// After catch_interrupts(), SIGINT, SIGTERM and SIGHUP make any wait for a child throw
// Interrupted, so that destructors end the children and remove the temporary folders.
struct Interrupted : std::exception {
  explicit Interrupted(int number) : signal(number) {}
  const char* what() const noexcept override { return "interrupted"; }
  int signal;
};
void catch_interrupts();
void throw_if_interrupted();

// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { reset(); }
  int get() const { return fd_; }
  bool is_open() const { return fd_ >= 0; }
  void reset(int fd = -1);

 private:
  int fd_ = -1;
};

// A running program. It has no input, its output is captured, and its descriptor 3 is a socket
// for exchanging lines. The destructor kills it and everything that it started, and so
// does the death of this process.
class Child {
 public:
  explicit Child(const Command& command);
  ~Child() { kill_and_reap(); }

  void send_line(std::string_view line);
  // Nothing if the child has ended or the limit has passed; finish() then tells which.
  std::optional<std::string> receive_line(Seconds limit);
  // Closes the socket and waits for the child, which is killed at the limit.
  Result finish(Seconds limit);

 private:
  int start_guard();
  void collect_output(int milliseconds);
  bool has_ended() const;
  void kill_and_reap();

  pid_t pid_ = -1;
  pid_t guard_ = -1;
  int status_ = 0;
  std::size_t output_limit_;
  std::function<void()> while_waiting_;
  Descriptor out_, err_, socket_, lifeline_;
  std::string received_;
  Result result_;
};

// A folder that only this user can enter, removed with its contents by the destructor.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(std::string_view prefix = "qkern");
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();
  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace qkern::process
