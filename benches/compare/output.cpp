#include "compare/output.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "support/result_file.hpp"

namespace qkern::compare {
namespace {

namespace fs = std::filesystem;

bool is_capable_terminal(int descriptor) {
  const char* kind = std::getenv("TERM");
  return isatty(descriptor) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

}  // namespace

Output::Output(fs::path file) : file_(file == "-" ? fs::path() : std::move(file)) {
  if (!file_.empty()) bench::require_replaceable(file_);
}

bool Output::wants_colour() const {
  const char* no_colour = std::getenv("NO_COLOR");
  return file_.empty() && is_capable_terminal(STDOUT_FILENO) &&
         (no_colour == nullptr || *no_colour == '\0');
}

void Output::write(const std::string& text) const {
  if (!file_.empty()) return bench::replace_file(file_, text);
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw InputError("cannot write standard output", std::strerror(errno));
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
