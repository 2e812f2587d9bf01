#include "race/fenced_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <new>

namespace qkern::bench::versus {
namespace {

constexpr std::size_t kReadableSlack = 128;

std::size_t page_bytes() {
  return static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

std::byte* map_between_fences(std::size_t size) {
  const std::size_t whole = size + 2 * page_bytes();
  void* mapping = mmap(nullptr, whole, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  std::byte* data = static_cast<std::byte*>(mapping) + page_bytes();
  if (mprotect(data, size, PROT_READ | PROT_WRITE) != 0) {
    munmap(mapping, whole);
    throw std::bad_alloc();
  }
  madvise(data, size, MADV_HUGEPAGE);  // A kernel that reads its weights in place gets them too.
  return data;
}

}  // namespace

FencedMemory::FencedMemory(std::size_t bytes)
    : size_(((bytes + kReadableSlack) / page_bytes() + 1) * page_bytes()),
      data_(map_between_fences(size_)) {}

FencedMemory::~FencedMemory() {
  munmap(data_ - page_bytes(), size_ + 2 * page_bytes());
}

void FencedMemory::make_writable() const {
  mprotect(data_, size_, PROT_READ | PROT_WRITE);
}

void FencedMemory::make_read_only() const {
  mprotect(data_, size_, PROT_READ);
}

FencedWeights::FencedWeights(const Matrix& matrix, std::size_t copies)
    : stride_((matrix.bytes() + 63) / 64 * 64), memory_(copies * stride_) {
  const SharedBytes rows = matrix.distinct_rows();
  for (std::size_t i = 0; i < copies; ++i) {
    rows.repeat_into(memory_.all<std::byte>().subspan(i * stride_, matrix.bytes()));
  }
  memory_.make_read_only();
}

}  // namespace qkern::bench::versus
