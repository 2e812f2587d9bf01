// A suite may set any locale, but the numbers in flags and reports are those of the "C" one.
#pragma once

#include <clocale>
#include <locale>
#include <string>

namespace qkern::bench {

/// Gives the whole program the "C" locale's numbers until it is destroyed. Imbuing a stream is not
/// enough: Google Benchmark formats numbers with printf and with streams of its own.
class ClassicLocale {
 public:
  ClassicLocale() {
    install(std::locale(streams_, std::locale::classic(), std::locale::numeric));
    std::setlocale(LC_NUMERIC, "C");
  }
  ClassicLocale(const ClassicLocale&) = delete;
  ClassicLocale& operator=(const ClassicLocale&) = delete;
  ~ClassicLocale() { install(streams_); }

 private:
  void install(const std::locale& streams) const {
    std::locale::global(streams);  // which may set the C library's too
    std::setlocale(LC_ALL, c_library_.c_str());
  }

  std::string c_library_ = std::setlocale(LC_ALL, nullptr);
  std::locale streams_;
};

}  // namespace qkern::bench
