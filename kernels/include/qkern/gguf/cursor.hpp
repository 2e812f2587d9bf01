// Reads a GGUF header's fields in turn, and never past the file's end or a limit.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "qkern/gguf/error.hpp"

namespace qkern::detail::gguf {
inline namespace QKERN_RELEASE {

static_assert(std::endian::native == std::endian::little && sizeof(std::size_t) == 8);

/// Far above any real model, so that a damaged count is refused before it costs time or memory.
struct Limit {
  const char* counted;
  std::uint64_t most;
};
inline constexpr Limit kShards{"shards", 9'999};
inline constexpr Limit kTensors{"tensors", 1 << 20};
inline constexpr Limit kKeys{"metadata keys", 1 << 16};
inline constexpr Limit kNameBytes{"bytes of name", 65'535};
inline constexpr Limit kStringBytes{"bytes of text", 1 << 30};
inline constexpr Limit kArrayElements{"array elements", 1 << 26};
inline constexpr Limit kArrayLevels{"levels of arrays", 8};
inline constexpr Limit kDimensions{"dimensions", 4};
inline constexpr Limit kTensorValues{"values", std::uint64_t{1} << 48};

}  // namespace QKERN_RELEASE

inline namespace QKERN_FLAGS {

inline std::string_view as_text(std::span<const std::byte> bytes) noexcept {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

class Cursor {
 public:
  Cursor(std::span<const std::byte> bytes, std::string_view file) : rest_(bytes), file_(file) {}

  /// Names what is read from here on, for errors.
  void enter(const char* part, std::string_view name = {}) noexcept {
    part_ = part;
    name_ = name;
  }

  /// The cause is a predicate, whose subject is what was last entered.
  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... cause) const {
    gguf::refuse(file_, subject(), " ", cause...);
  }

  [[nodiscard]] std::span<const std::byte> rest() const noexcept { return rest_; }

  std::span<const std::byte> take(std::size_t bytes) {
    require_room(bytes);
    const std::span<const std::byte> taken = rest_.first(bytes);
    rest_ = rest_.subspan(bytes);
    return taken;
  }

  template <class Number>
  Number read() {
    Number number;
    std::memcpy(&number, take(sizeof number).data(), sizeof number);
    return number;
  }

  void require_within(std::uint64_t count, Limit limit) const {
    if (count > limit.most) {
      refuse("claims ", count, " ", limit.counted, ", over the limit of ", limit.most);
    }
  }

  /// Reads the number of things that follow, each of `least_bytes` or more.
  std::size_t read_count(Limit limit, std::size_t least_bytes) {
    const auto count = read<std::uint64_t>();
    require_within(count, limit);
    require_room(count * least_bytes);
    return count;
  }

  std::string_view read_text(Limit limit) { return as_text(take(read_count(limit, 1))); }

 private:
  [[nodiscard]] std::string subject() const {
    return name_.empty() ? part_ : std::string(part_) + ' ' + in_quotes(name_);
  }

  void require_room(std::size_t bytes) const {
    if (bytes <= rest_.size()) return;
    gguf::refuse(file_, "it is cut off or damaged: ", subject(), " needs at least ",
                 bytes - rest_.size(), " bytes more than the file has; download it again");
  }

  std::span<const std::byte> rest_;
  std::string_view file_;
  const char* part_ = "the header";
  std::string_view name_;
};

}  // namespace QKERN_FLAGS
}  // namespace qkern::detail::gguf
