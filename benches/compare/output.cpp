#include "compare/output.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <utility>

namespace qkern::compare {
namespace {

namespace fs = std::filesystem;

bool is_capable_terminal(int descriptor) {
  const char* kind = std::getenv("TERM");
  return isatty(descriptor) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

InputError cannot_write(const std::string& destination) {
  return {"cannot write " + destination, std::strerror(errno)};
}

bool write_to(const fs::path& path, const std::string& text, std::ios::openmode mode) {
  std::ofstream file(path, mode);
  file << text;
  file.close();
  return !file.fail();
}

// A pipe or a device, such as /dev/stdout, has to be written in place.
bool is_stream(const fs::path& path) {
  return path.string().starts_with("/dev/std") || path.string().starts_with("/dev/fd/") ||
         (exists(path) && !is_regular_file(path));
}

}  // namespace

Output::Output(fs::path file) : file_(file == "-" ? fs::path() : std::move(file)) {
  if (file_.empty()) return;
  if (is_directory(file_)) throw InputError("cannot write " + file_.string(), "it is a folder");
  if (exists(file_) && access(file_.c_str(), W_OK) != 0) throw cannot_write(file_);
  if (is_stream(file_)) return;
  file_ = weakly_canonical(absolute(file_));
  if (access(file_.parent_path().c_str(), W_OK) != 0) throw cannot_write(file_);
}

bool Output::wants_colour() const {
  const char* no_colour = std::getenv("NO_COLOR");
  return file_.empty() && is_capable_terminal(STDOUT_FILENO) &&
         (no_colour == nullptr || *no_colour == '\0');
}

void Output::write(const std::string& text) const {
  if (file_.empty()) {
    if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() ||
        std::fflush(stdout) != 0) {
      throw cannot_write("standard output");
    }
  } else if (is_stream(file_)) {
    if (!write_to(file_, text, std::ios::app)) throw cannot_write(file_);
  } else {
    const std::string partial = fmt::format("{}.{}.partial", file_.string(), getpid());
    if (write_to(partial, text, std::ios::trunc) &&
        std::rename(partial.c_str(), file_.c_str()) == 0) {
      return;
    }
    const int cause = errno;
    std::remove(partial.c_str());
    errno = cause;
    throw cannot_write(file_);
  }
}

ProgressLine::ProgressLine() : terminal_(is_capable_terminal(STDERR_FILENO)) {}

ProgressLine::~ProgressLine() {
  if (terminal_) std::fputs("\r\x1b[K", stderr);
}

void ProgressLine::show(const Progress& progress) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_) return;
  next_ = now + std::chrono::milliseconds(terminal_ ? 250 : 5000);
  fmt::print(stderr, "{}Launch {}: {} of {} rows undecided, at most {:.0f} s left{}",
             terminal_ ? "\r" : "", progress.launch, progress.undecided, progress.rows,
             std::ceil(progress.left.count()), terminal_ ? "\x1b[K" : "\n");
}

}  // namespace qkern::compare
