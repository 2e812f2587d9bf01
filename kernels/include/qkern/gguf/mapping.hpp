// Maps a whole file for reading.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <system_error>

#include "qkern/gguf/error.hpp"

namespace qkern::detail::gguf::inline QKERN_FLAGS {

struct Mapping {
  std::shared_ptr<const void> owner;
  std::span<const std::byte> bytes;
};

inline Mapping map_file(const std::string& path) {
  const auto refuse_by_errno = [&](const char* action) {
    const int error = errno;
    refuse(path, "cannot ", action, " it: ", std::generic_category().message(error));
  };
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) refuse_by_errno("open");
  const auto close = [](const int* open) { ::close(*open); };
  const std::unique_ptr<const int, decltype(close)> closer(&descriptor, close);

  struct stat status {};
  if (::fstat(descriptor, &status) != 0) refuse_by_errno("examine");
  if (S_ISDIR(status.st_mode)) refuse(path, "it is a folder, expected a GGUF file");
  if (!S_ISREG(status.st_mode)) refuse(path, "it is a pipe or a device, which cannot be mapped");
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size == 0) return {};
  void* const data = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (data == MAP_FAILED) refuse_by_errno("map");  // NOLINT(performance-no-int-to-ptr)
  return {std::shared_ptr<void>(data, [size](void* mapped) { ::munmap(mapped, size); }),
          {static_cast<const std::byte*>(data), size}};
}

}  // namespace qkern::detail::gguf::inline QKERN_FLAGS
