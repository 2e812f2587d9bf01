#include "support/result_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <system_error>
#include <vector>

#include "support/descriptors.hpp"
#include "support/usage_error.hpp"

namespace qkern::bench {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> inputs;

std::error_code last_error() {
  return {errno, std::generic_category()};
}

[[noreturn]] void cannot_write(const fs::path& path, std::error_code cause = last_error()) {
  throw UsageError("cannot write '" + path.string() + "': " + cause.message());
}

// A device, a pipe or an open descriptor is added to and never renamed over.
bool is_stream(const fs::path& path) {
  std::error_code absent;
  return descriptor_behind(path) || fs::is_other(path, absent);
}

// A complete copy of the contents beside their destination, removed unless it is moved there.
class Draft {
 public:
  Draft(const fs::path& destination, const std::string& contents)
      : path_(destination.parent_path() / (".draft-" + std::to_string(getpid()))) {
    std::ofstream stream(path_, std::ios::binary);
    stream << contents;
    stream.close();
    if (stream) return;
    const std::error_code cause = last_error();
    unlink(path_.c_str());
    cannot_write(destination, cause);
  }
  ~Draft() { unlink(path_.c_str()); }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  void move_to(const fs::path& destination) const {
    std::error_code error;
    const fs::file_status earlier = fs::status(destination, error);
    if (fs::exists(earlier)) fs::permissions(path_, earlier.permissions(), error);
    fs::rename(path_, destination, error);
    if (error) cannot_write(destination, error);
  }

 private:
  fs::path path_;
};

fs::path through_links(const fs::path& path) {
  std::error_code absent;
  return fs::is_symlink(path, absent) && fs::exists(path, absent) ? fs::canonical(path) : path;
}

}  // namespace

void protect_input(const fs::path& path) {
  inputs.push_back(path);
}

void require_no_input(const fs::path& output) {
  std::error_code absent;
  if (!fs::is_regular_file(output, absent)) return;
  const auto refuse = [&](const std::string& what) {
    throw UsageError("writing '" + output.string() + "' would overwrite " + what);
  };
  for (const fs::path& input : inputs) {
    if (fs::equivalent(output, input, absent)) refuse("the input " + input.string());
  }
  std::string signature(4, '\0');
  std::ifstream(output, std::ios::binary).read(signature.data(), 4);
  if (signature == "GGUF") refuse("a model");
  if (signature == "\177ELF") refuse("a program or a library");
}

void require_replaceable(const fs::path& path) {
  require_no_input(path);
  if (descriptor_behind(path)) return OutputStream(path).require_written();
  std::error_code absent;
  if (fs::is_directory(path, absent)) {
    cannot_write(path, std::make_error_code(std::errc::is_a_directory));
  }
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) cannot_write(path);
  if (!is_stream(path)) Draft(through_links(path), "");
}

void replace_file(const fs::path& path, const std::string& contents) {
  require_no_input(path);
  if (is_stream(path)) {
    OutputStream stream(path);
    stream.write(contents);
    return stream.require_written();
  }
  const fs::path target = through_links(path);
  Draft(target, contents).move_to(target);
}

fs::path path_for_failed_run(const fs::path& path) {
  std::error_code absent;
  if (is_stream(path) || !fs::exists(path, absent) || fs::is_empty(path, absent)) return path;
  return fs::path(path).replace_extension(".failed" + path.extension().string());
}

void require_writable_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) cannot_write(folder, error);
  Draft(folder / "", "");
}

fs::path save_under_new_name(const fs::path& folder, const std::string& stem,
                             const std::string& contents) {
  const Draft draft(folder / "", contents);
  for (int number = 1;; ++number) {
    fs::path path = folder / (stem + (number == 1 ? "" : '-' + std::to_string(number)) + ".json");
    // O_EXCL claims the name, even against another run that finishes at this moment.
    const int claim = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (claim >= 0) {
      close(claim);
      draft.move_to(path);
      return path;
    }
    if (errno != EEXIST) cannot_write(path);
  }
}

}  // namespace qkern::bench
