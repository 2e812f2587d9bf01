#include "stored_tensor.hpp"

#include <algorithm>
#include <cstring>
#include <future>
#include <stdexcept>
#include <thread>

#include "host.hpp"

namespace qkern::adapter {
namespace {

// ggml has no threads while it loads. These last for one step of packing.
class LoadingThreads final : public ThreadPool {
 public:
  [[nodiscard]] int threads() const override {
    constexpr unsigned kEnoughForMemory = 8;
    static const unsigned cores = std::thread::hardware_concurrency();
    return static_cast<int>(std::clamp(cores, 1U, kEnoughForMemory));
  }

  void run(int count, Task task) override {
    std::vector<std::future<void>> others;
    for (int index = 1; index < count; ++index) others.push_back(std::async(task, index));
    task(0);
    for (std::future<void>& other : others) other.get();
  }
};

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): one whole block of a known format is never refused
std::optional<Format> format_of(const ggml_tensor& tensor) noexcept {
  if (tensor.view_src != nullptr || ggml_is_empty(&tensor) || !ggml_is_contiguous(&tensor)) {
    return std::nullopt;
  }
  const std::optional<Format> format = format_of_gguf_type(tensor.type);
  if (!format || (is_float(*format) && *format != Format::f8_e4m3)) return std::nullopt;
  // A fork may give the number to other blocks.
  const auto depth = static_cast<std::size_t>(ggml_blck_size(tensor.type));
  const bool agrees =
      depth == block_depth(*format) && ggml_type_size(tensor.type) == file_bytes(*format, 1, depth);
  return agrees ? format : std::nullopt;
}

std::size_t StoredTensor::bytes_needed(const ggml_tensor& tensor) {
  const StoredTensor sizes(tensor);
  return Weights::bytes_needed(sizes.format_, sizes.rows_, sizes.cols_) *
         static_cast<std::size_t>(tensor.ne[2] * tensor.ne[3]);
}

StoredTensor::StoredTensor(const ggml_tensor& tensor)
    : name_(tensor.name),
      format_(format_of(tensor).value()),
      rows_(static_cast<std::size_t>(tensor.ne[1])),
      cols_(static_cast<std::size_t>(tensor.ne[0])),
      row_bytes_(file_bytes(format_, 1, cols_)),
      file_bytes_(ggml_nbytes(&tensor)),
      memory_(static_cast<std::byte*>(tensor.data)) {}

void StoredTensor::pack(std::span<const std::byte> file) {
  const std::size_t packed_bytes = Weights::bytes_needed(format_, rows_, cols_);
  LoadingThreads pool;
  matrices_.clear();
  try {
    for (std::size_t i = 0; i * rows_ * row_bytes_ < file.size(); ++i) {
      matrices_.push_back(Weights::pack_into(format_, file.subspan(i * rows_ * row_bytes_), rows_,
                                             cols_, {memory_ + i * packed_bytes, packed_bytes},
                                             {.pool = &pool}));
    }
  } catch (const std::invalid_argument& refusal) {
    matrices_.clear();
    std::memcpy(memory_, file.data(), file.size());
    say("leaves " + name_ + " to ggml: " + refusal.what());
  }
}

void StoredTensor::write(std::size_t offset, std::span<const std::byte> bytes) {
  written_ += bytes.size();
  if (bytes.size() == file_bytes_) return pack(bytes);
  if (written_ < file_bytes_) {
    std::memcpy(memory_ + offset, bytes.data(), bytes.size());
    return;
  }
  std::vector<std::byte> file(file_bytes_);
  read(0, file);
  std::memcpy(file.data() + offset, bytes.data(), bytes.size());
  pack(file);
}

void StoredTensor::read(std::size_t offset, std::span<std::byte> bytes) const {
  if (matrices_.empty()) {
    std::memcpy(bytes.data(), memory_ + offset, bytes.size());
    return;
  }
  constexpr std::size_t kSliceRows = 16;
  std::vector<std::byte> rows(kSliceRows * row_bytes_);
  while (!bytes.empty()) {
    const std::size_t matrix = offset / row_bytes_ / rows_;
    const std::size_t first = offset / row_bytes_ % rows_ / kSliceRows * kSliceRows;
    const Weights slice = matrices_[matrix].slice(first, std::min(kSliceRows, rows_ - first));
    slice.to_bytes(rows);
    const std::size_t skipped = offset - (matrix * rows_ + first) * row_bytes_;
    const std::size_t count = std::min(bytes.size(), slice.rows() * row_bytes_ - skipped);
    std::memcpy(bytes.data(), rows.data() + skipped, count);
    bytes = bytes.subspan(count);
    offset += count;
  }
}

}  // namespace qkern::adapter
