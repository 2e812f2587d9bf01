#include "support/progress.hpp"

#include <fmt/format.h>

#include <chrono>
#include <cstdio>
#include <string>
#include <utility>

#include "support/columns.hpp"
#include "support/descriptors.hpp"
#include "support/text.hpp"

namespace qkern::bench {
namespace {

using std::chrono::steady_clock;
using namespace std::chrono_literals;

const steady_clock::time_point kProgramStart = steady_clock::now();
steady_clock::time_point last_output = kProgramStart;
bool line_is_shown = false;

}  // namespace

void show_progress(std::string_view activity) {
  static const bool kRewrites = is_capable_terminal(stderr);
  const steady_clock::time_point now = steady_clock::now();
  if (now - last_output < (line_is_shown ? 250ms : kRewrites ? 1s : 4s)) return;
  last_output = now;
  line_is_shown = kRewrites;
  const std::string line =
      fmt::format("[{} s] {}", (now - kProgramStart) / 1s, escape_controls(activity));
  std::fputs(fmt::format("{}{:.{}}{}", kRewrites ? "\r" : "", line, kPageWidth - 1,
                         kRewrites ? "\x1b[K" : "\n")
                 .c_str(),
             stderr);
}

void clear_progress() {
  if (std::exchange(line_is_shown, false)) std::fputs("\r\x1b[K", stderr);
  last_output = steady_clock::now();
}

}  // namespace qkern::bench
