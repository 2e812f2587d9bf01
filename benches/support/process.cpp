#include "support/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <system_error>
#include <utility>

namespace qkern::process {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr int kPollMilliseconds = 50;
constexpr int kGraceMilliseconds = 2000;  // from SIGTERM to SIGKILL
constexpr std::size_t kErrorLimit = std::size_t{1} << 20;
constexpr std::size_t kLineLimit = std::size_t{16} << 20;

volatile std::sig_atomic_t pending_signal = 0;

[[noreturn]] void fail(const std::string& what, int error = errno) {
  throw std::system_error(error, std::generic_category(), what);
}

void open_pipe(Descriptor& read_end, Descriptor& write_end) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail("cannot open a pipe");
  read_end.reset(ends[0]);
  write_end.reset(ends[1]);
}

std::string_view variable_name(std::string_view entry) {
  return entry.substr(0, entry.find('='));
}

// A refusal is ignored: the program then runs wherever it may.
void pin_to(int cpu) {
  cpu_set_t only{};
  CPU_SET(static_cast<std::size_t>(cpu), &only);
  sched_setaffinity(0, sizeof only, &only);
}

std::vector<std::string> environment_with(const std::vector<std::string>& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  for (const std::string& change : changes) {
    std::erase_if(entries, [&](const std::string& entry) {
      return variable_name(entry) == variable_name(change);
    });
    if (change.find('=') != std::string::npos) entries.push_back(change);
  }
  return entries;
}

std::vector<char*> c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1, nullptr);
  std::transform(strings.begin(), strings.end(), pointers.begin(),
                 [](std::string& text) { return text.data(); });
  return pointers;
}

// Makes `sources` descriptors 0 to 3, by way of high numbers since they may be among those.
bool install_descriptors(std::array<int, 4> sources) {
  for (int& source : sources) source = fcntl(source, F_DUPFD_CLOEXEC, 10);
  int target = 0;
  return std::all_of(sources.begin(), sources.end(),
                     [&](int source) { return dup2(source, target++) >= 0; });
}

// Returns whether earlier text had to make room.
bool read_available(Descriptor& source, std::string& text, std::size_t limit) {
  std::array<char, 65536> buffer;
  const ssize_t count = read(source.get(), buffer.data(), buffer.size());
  if (count == 0 || (count < 0 && errno != EINTR)) source.reset();
  const auto added = static_cast<std::size_t>(std::max<ssize_t>(count, 0));
  const bool full = text.size() + added > limit;
  if (full) text.erase(0, text.size() / 2);
  text.append(buffer.data(), added);
  return full;
}

// The whole life of a guard: it ends `group` once the other end of `lifeline` closes.
[[noreturn]] void guard_group(pid_t group, int lifeline) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  dup2(lifeline, STDIN_FILENO);
  closefrom(STDIN_FILENO + 1);
  char unused = 0;
  if (read(STDIN_FILENO, &unused, 1) == 0) {
    kill(-group, SIGTERM);
    poll(nullptr, 0, kGraceMilliseconds);
    kill(-group, SIGKILL);
  }
  _exit(0);
}

// Returns how often it gave up the CPU of its own accord, which it also does by ending.
long reap(pid_t pid, int* status) {
  rusage usage{};
  while (wait4(pid, status, 0, &usage) < 0 && errno == EINTR) {
  }
  return usage.ru_nvcsw;
}

}  // namespace

std::string Result::describe() const {
  if (end == End::timed_out) return "ran past its time limit";
  if (end == End::signalled) return std::string("was killed by a signal: ") + strsignal(code);
  return "exited with status " + std::to_string(code);
}

Result run(const Command& command, Seconds limit) {
  return Child(command).finish(limit);
}

std::optional<fs::path> find_program(const std::string& name) {
  const auto is_program = [](const fs::path& path) {
    std::error_code ignored;
    return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
  };
  if (name.find('/') != std::string::npos) {
    return is_program(name) ? std::optional(fs::absolute(name)) : std::nullopt;
  }
  const char* variable = std::getenv("PATH");
  const std::string folders = variable != nullptr ? variable : "/usr/bin:/bin";
  for (std::size_t begin = 0; begin <= folders.size();) {
    const std::size_t end = std::min(folders.find(':', begin), folders.size());
    const fs::path candidate = fs::path(folders.substr(begin, end - begin)) / name;
    if (is_program(candidate)) return fs::absolute(candidate);
    begin = end + 1;
  }
  return std::nullopt;
}

void catch_interrupts() {
  struct sigaction action {};
  action.sa_handler = [](int number) { pending_signal = number; };
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction previous {};
    sigaction(number, nullptr, &previous);
    const bool under_nohup = number == SIGHUP && previous.sa_handler == SIG_IGN;
    if (!under_nohup) sigaction(number, &action, nullptr);
  }
}

void throw_if_interrupted() {
  if (pending_signal != 0) throw Interrupted(pending_signal);
}

void Descriptor::reset(int fd) {
  if (is_open()) close(fd_);
  fd_ = fd;
}

Child::Child(const Command& command)
    : output_limit_(command.output_limit), while_waiting_(command.while_waiting) {
  std::vector<std::string> arguments = command.arguments;
  const std::string cannot_start = "cannot start " + arguments.at(0);
  const std::optional<fs::path> program = find_program(arguments[0]);
  if (!program) fail(cannot_start, access(arguments[0].c_str(), F_OK) == 0 ? EACCES : ENOENT);
  std::vector<std::string> environment = environment_with(command.environment);
  const std::vector<char*> argv = c_strings(arguments);
  const std::vector<char*> envp = c_strings(environment);

  Descriptor input, out, err, socket, failure, failure_writer;
  input.reset(open("/dev/null", O_RDONLY | O_CLOEXEC));
  open_pipe(out_, out);
  open_pipe(err_, err);
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail(cannot_start);
  socket_.reset(ends[0]);
  socket.reset(ends[1]);
  open_pipe(failure, failure_writer);

  pid_ = fork();
  if (pid_ < 0) fail(cannot_start);
  if (pid_ == 0) {
    setpgid(0, 0);  // so that one signal reaches all that it starts
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (command.cpu >= 0) pin_to(command.cpu);
    if (install_descriptors({input.get(), out.get(), err.get(), socket.get()}) &&
        (command.directory.empty() || chdir(command.directory.c_str()) == 0)) {
      execve(program->c_str(), argv.data(), envp.data());
    }
    const int error = errno;
    _exit(write(failure_writer.get(), &error, sizeof error) > 0 ? 127 : 126);
  }

  // A successful exec closes the pipe with nothing written.
  failure_writer.reset();
  int error = 0;
  while (read(failure.get(), &error, sizeof error) < 0 && errno == EINTR) {
  }
  if (error == 0) error = start_guard();
  if (error != 0) {
    kill_and_reap();
    fail(cannot_start, error);
  }
}

// SIGKILL runs no destructor, so a second child waits for this process to vanish. As a member of
// the first one's group, it keeps that group's id from being used again. Returns errno or 0.
int Child::start_guard() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return errno;
  Descriptor watched;
  watched.reset(ends[0]);
  lifeline_.reset(ends[1]);
  guard_ = fork();
  if (guard_ < 0) return errno;
  if (guard_ == 0) guard_group(pid_, watched.get());
  setpgid(guard_, pid_);
  return 0;
}

void Child::send_line(std::string_view line) {
  const std::string text = std::string(line) + '\n';
  for (std::size_t sent = 0; sent < text.size();) {
    const ssize_t count = send(socket_.get(), &text[sent], text.size() - sent, MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return;  // the child is gone, as receive_line will report
    sent += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
  }
}

std::optional<std::string> Child::receive_line(Seconds limit) {
  const auto deadline = Clock::now() + limit;
  std::size_t end = 0;
  while ((end = received_.find('\n')) == std::string::npos) {
    if (!socket_.is_open()) return std::nullopt;
    if (Clock::now() > deadline) {
      result_.end = Result::End::timed_out;
      kill_and_reap();
      return std::nullopt;
    }
    collect_output(kPollMilliseconds);
  }
  std::string line = received_.substr(0, end);
  received_.erase(0, end + 1);
  return line;
}

Result Child::finish(Seconds limit) {
  socket_.reset();
  const auto deadline = Clock::now() + limit;
  while (!has_ended() && Clock::now() < deadline) {
    collect_output(out_.is_open() || err_.is_open() ? kPollMilliseconds : 1);
  }
  if (!has_ended()) result_.end = Result::End::timed_out;
  kill_and_reap();
  // A process that left the group could hold the pipes open for ever.
  const auto drained = Clock::now() + Seconds(1);
  while ((out_.is_open() || err_.is_open()) && Clock::now() < drained) {
    collect_output(kPollMilliseconds);
  }
  if (result_.end != Result::End::timed_out) {
    result_.end = WIFSIGNALED(status_) ? Result::End::signalled : Result::End::exited;
    result_.code = WIFSIGNALED(status_) ? WTERMSIG(status_) : WEXITSTATUS(status_);
  }
  return std::exchange(result_, {});
}

void Child::collect_output(int milliseconds) {
  std::array<pollfd, 3> watched{
      {{out_.get(), POLLIN, 0}, {err_.get(), POLLIN, 0}, {socket_.get(), POLLIN, 0}}};
  poll(watched.data(), watched.size(), milliseconds);
  throw_if_interrupted();
  if (while_waiting_) while_waiting_();
  if (watched[0].revents != 0) result_.out_cut |= read_available(out_, result_.out, output_limit_);
  if (watched[1].revents != 0) read_available(err_, result_.err, kErrorLimit);
  if (watched[2].revents != 0) read_available(socket_, received_, kLineLimit);
}

// Leaves the child unreaped, so that its id still names its group and nothing else.
bool Child::has_ended() const {
  if (pid_ < 0) return true;
  siginfo_t info{};
  return waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         info.si_pid != 0;
}

void Child::kill_and_reap() {
  if (pid_ < 0) return;
  // Build tools put their jobs in groups of their own, and end them only if asked politely.
  kill(-pid_, SIGTERM);
  const auto deadline = Clock::now() + std::chrono::milliseconds(kGraceMilliseconds);
  while (!has_ended() && Clock::now() < deadline) poll(nullptr, 0, 1);
  kill(-pid_, SIGKILL);
  // Some sandboxes count nothing, so none is no proof.
  result_.ever_waited = reap(std::exchange(pid_, -1), &status_) != 1;
  if (guard_ < 0) return;
  kill(guard_, SIGKILL);
  reap(std::exchange(guard_, -1), nullptr);
}

TemporaryFolder::TemporaryFolder(std::string_view prefix) {
  std::string pattern = fs::absolute(fs::temp_directory_path() / prefix).string() + "-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) fail("cannot create " + pattern);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace qkern::process
