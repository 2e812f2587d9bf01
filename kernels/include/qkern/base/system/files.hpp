// Maps a whole file for reading, and turns paths into UTF-8 and back.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <system_error>

#include "qkern/base/config.hpp"

#if defined(_WIN32)
#include <io.h>

// <windows.h> would bring thousands of macros, such as `near` and `ERROR`, into the application.
struct _SECURITY_ATTRIBUTES;
extern "C" {
__declspec(dllimport) void* CreateFileMappingW(void*, _SECURITY_ATTRIBUTES*, unsigned long,
                                               unsigned long, unsigned long, const wchar_t*);
__declspec(dllimport) void* MapViewOfFile(void*, unsigned long, unsigned long, unsigned long,
                                          unsigned long long);
__declspec(dllimport) int UnmapViewOfFile(const void*);
__declspec(dllimport) int CloseHandle(void*);
}
#else
#include <sys/mman.h>
#endif

namespace qkern::detail::inline QKERN_FLAGS {

#if defined(_WIN32)

inline std::string text_of_path(const std::filesystem::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

inline std::filesystem::path path_of_text(const std::string& text) {
  return std::u8string(text.begin(), text.end());
}

inline int open_to_read(const std::filesystem::path& path) noexcept {
  return _wopen(path.c_str(), _O_RDONLY | _O_BINARY | _O_NOINHERIT);
}

/// -1 for a pipe or a device.
inline long long size_of_file(int descriptor) noexcept {
  struct _stat64 status {};
  return _fstat64(descriptor, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : -1;
}

/// Null if it fails, with the cause in errno.
inline std::shared_ptr<const void> map_to_read(int descriptor, std::size_t size) {
  constexpr unsigned long kReadOnlyPages = 2, kReadAccess = 4;
  void* const mapping = CreateFileMappingW(reinterpret_cast<void*>(_get_osfhandle(descriptor)),
                                           nullptr, kReadOnlyPages, 0, 0, nullptr);
  const void* const data = mapping ? MapViewOfFile(mapping, kReadAccess, 0, 0, size) : nullptr;
  if (mapping != nullptr) CloseHandle(mapping);
  if (data != nullptr) return {data, UnmapViewOfFile};
  errno = EIO;
  return nullptr;
}

#else

inline std::string text_of_path(const std::filesystem::path& path) {
  return path.string();
}

inline std::filesystem::path path_of_text(const std::string& text) {
  return text;
}

/// Without O_NONBLOCK, opening a named pipe would wait for a writer.
inline int open_to_read(const std::filesystem::path& path) noexcept {
  return ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

inline long long size_of_file(int descriptor) noexcept {
  struct stat status {};
  return ::fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : -1;
}

inline std::shared_ptr<const void> map_to_read(int descriptor, std::size_t size) {
  void* const data = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (data == MAP_FAILED) return nullptr;  // NOLINT(performance-no-int-to-ptr)
  return std::shared_ptr<void>(data, [size](void* mapped) { ::munmap(mapped, size); });
}

#endif

struct Mapping {
  std::shared_ptr<const void> owner = {};
  std::span<const std::byte> bytes = {};
  std::string failure = {};  ///< why there is none
};

inline Mapping map_file(const std::filesystem::path& path) {
  const auto by_errno = [](const std::string& action) -> Mapping {
    const int error = errno;
    return {.failure = "cannot " + action + " it: " + std::generic_category().message(error)};
  };
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
    return {.failure = "it is a folder, expected a GGUF file"};
  }
  const int descriptor = open_to_read(path);
  if (descriptor < 0) return by_errno("open");
  const auto close = [](const int* open) { ::close(*open); };
  const std::unique_ptr<const int, decltype(close)> closer(&descriptor, close);

  const long long size = size_of_file(descriptor);
  if (size < 0) return {.failure = "it is a pipe or a device, which cannot be mapped"};
  if (size == 0) return {};
  const auto bytes = static_cast<std::size_t>(size);
  const std::shared_ptr<const void> data = map_to_read(descriptor, bytes);
  if (!data) return by_errno("map");
  return {data, {static_cast<const std::byte*>(data.get()), bytes}};
}

}  // namespace qkern::detail::inline QKERN_FLAGS
