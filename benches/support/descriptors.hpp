// The descriptors that the program was started with, which may be closed, full or shared.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>

namespace qkern::bench {

/// Keeps files from taking the place of a closed standard input, output or error. Using one still
/// fails.
void occupy_closed_standard_descriptors();

/// Whether the stream takes colours and cursor movements.
bool is_capable_terminal(std::FILE* stream);

/// Throws UsageError if anything printed so far was lost.
void require_standard_output_written();

/// The open descriptor that `path` stands for, as /dev/stdout, /dev/fd/3 and the file that standard
/// output is sent to all do. Replacing such a file, or opening it again, loses what else it holds.
std::optional<int> descriptor_behind(const std::filesystem::path& path);

/// The descriptor behind `path`, written from where it stands, or else a file written from its
/// start. That file is locked against other runs, and what it held is kept as `path`.previous.
class OutputStream {
 public:
  /// Throws UsageError.
  explicit OutputStream(std::filesystem::path path);

  /// Flushes. A failure is kept for require_written.
  void write(std::string_view text);
  /// Throws UsageError, with the cause of the first failure.
  void require_written() const;

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  void start_afresh() const;

  std::filesystem::path path_;
  std::unique_ptr<std::FILE, Close> file_;
  int error_ = 0;
};

}  // namespace qkern::bench
