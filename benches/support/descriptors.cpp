#include "support/descriptors.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <string>
#include <utility>

#include "support/result_file.hpp"
#include "support/usage_error.hpp"

namespace qkern::bench {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDescriptorFolder = "/proc/self/fd";

std::FILE* open_copy_of(int descriptor) {
  const int access = fcntl(descriptor, F_GETFL);
  if (access >= 0 && (access & O_ACCMODE) != O_RDONLY) {
    return fdopen(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "w");  // which truncates nothing
  }
  errno = EBADF;
  return nullptr;
}

}  // namespace

void occupy_closed_standard_descriptors() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // Takes the lowest free number, and can be neither read nor written.
    if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", O_PATH);
  }
}

bool is_capable_terminal(std::FILE* stream) {
  const char* kind = std::getenv("TERM");
  return isatty(fileno(stream)) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

void require_standard_output_written() {
  if (!std::cout.flush() || std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw UsageError("cannot write to standard output");
  }
}

std::optional<int> descriptor_behind(const fs::path& path) {
  constexpr int kMostLinks = 40;
  std::error_code ignored;
  fs::path link = path;
  for (int followed = 0; followed < kMostLinks && fs::is_symlink(link, ignored); ++followed) {
    if (fs::equivalent(link.parent_path(), kDescriptorFolder, ignored)) {
      return std::stoi(link.filename());
    }
    link = link.parent_path() / fs::read_symlink(link, ignored);
  }
  if (!fs::is_regular_file(path, ignored)) return std::nullopt;
  for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO}) {
    const fs::path opened = fs::path(kDescriptorFolder) / std::to_string(descriptor);
    if (fs::equivalent(path, opened, ignored)) return descriptor;
  }
  return std::nullopt;
}

OutputStream::OutputStream(fs::path path) : path_(std::move(path)) {
  require_no_input(path_);
  const std::optional<int> descriptor = descriptor_behind(path_);
  file_.reset(descriptor ? open_copy_of(*descriptor) : std::fopen(path_.c_str(), "ae"));
  if (!file_) error_ = errno;
  require_written();
  if (!descriptor && fs::is_regular_file(path_)) start_afresh();
}

// The lock comes first, so that a second run changes nothing of the first's.
void OutputStream::start_afresh() const {
  if (flock(fileno(file_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw UsageError("cannot write '" + path_.string() + "': another run is writing it");
  }
  if (fs::is_empty(path_)) return;
  const fs::path copy = path_.string() + ".previous";
  require_no_input(copy);
  std::error_code error;
  if (!fs::copy_file(path_, copy, fs::copy_options::overwrite_existing, error)) {
    throw UsageError("cannot keep the earlier '" + path_.string() +
                     "' as a copy: " + error.message());
  }
  fs::resize_file(path_, 0);
}

void OutputStream::write(std::string_view text) {
  std::cout.flush();  // It may go to the same place.
  const bool whole = std::fwrite(text.data(), 1, text.size(), file_.get()) == text.size() &&
                     std::fflush(file_.get()) == 0;
  if (!whole && error_ == 0) error_ = errno;
}

void OutputStream::require_written() const {
  if (error_ == 0) return;
  throw UsageError("cannot write '" + path_.string() + "': " + std::strerror(error_));
}

}  // namespace qkern::bench
