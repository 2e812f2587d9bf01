// A suite may set any locale, but flags and reports are in the "C" one.
#pragma once

#include <clocale>
#include <locale>
#include <string>

namespace qkern::bench {

/// Puts the whole program in the "C" locale until it is destroyed. Imbuing a stream is not enough:
/// Google Benchmark formats numbers with printf and with streams of its own.
class ClassicLocale {
 public:
  ClassicLocale() = default;
  ClassicLocale(const ClassicLocale&) = delete;
  ClassicLocale& operator=(const ClassicLocale&) = delete;
  ~ClassicLocale() {
    std::locale::global(streams_);
    std::setlocale(LC_ALL, c_library_.c_str());
  }

 private:
  std::string c_library_ = std::setlocale(LC_ALL, nullptr);
  std::locale streams_ = std::locale::global(std::locale::classic());
};

}  // namespace qkern::bench
