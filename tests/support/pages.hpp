// Pages of memory that fault until they are opened.
#pragma once

#include <cstddef>
#include <span>

#if defined(_WIN32)
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
#undef near
#undef far
#else
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace qkern::test {

#if defined(_WIN32)

inline std::size_t page_bytes() {
  return 4096;
}

inline void* reserve_pages(std::size_t bytes) {
  return VirtualAlloc(nullptr, bytes, MEM_RESERVE, PAGE_NOACCESS);
}

inline bool open_pages(std::span<std::byte> pages) {
  return VirtualAlloc(pages.data(), pages.size(), MEM_COMMIT, PAGE_READWRITE) != nullptr;
}

inline void free_pages(std::span<std::byte> pages) {
  VirtualFree(pages.data(), 0, MEM_RELEASE);
}

#else

inline std::size_t page_bytes() {
  return static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

inline void* reserve_pages(std::size_t bytes) {
  void* const start = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return start == MAP_FAILED ? nullptr : start;
}

inline bool open_pages(std::span<std::byte> pages) {
  return mprotect(pages.data(), pages.size(), PROT_READ | PROT_WRITE) == 0;
}

inline void free_pages(std::span<std::byte> pages) {
  munmap(pages.data(), pages.size());
}

#endif

}  // namespace qkern::test
