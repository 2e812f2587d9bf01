// The library as C functions, for check_models.py. Each returns null, or the message of a failure.
#include <cstddef>
#include <exception>
#include <span>
#include <stdexcept>
#include <string>

#include <qkern/gguf.hpp>

namespace {

template <class Call>
const char* message_of(const Call& call) {
  static std::string message;
  try {
    call();
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
    return message.c_str();
  }
}

void unpack(const qkern::Weights& weights, float* values, std::byte* bytes) {
  const std::size_t cols = weights.cols();
  for (std::size_t row = 0; row < weights.rows(); ++row) {
    weights.dequantize_row(row, {values + row * cols, cols});
  }
  weights.to_bytes({bytes, qkern::file_bytes(weights.format(), weights.rows(), cols)});
}

}  // namespace

// Each packs a matrix, and then writes its dequantized values and its bytes.
extern "C" {

const char* from_file(const char* format, std::size_t rows, std::size_t cols, float* values,
                      std::byte* bytes, const char* path, const char* name) {
  return message_of([&] {
    const qkern::Weights weights = qkern::GgufFile(path).tensor(name).weights();
    if (weights.format() != qkern::parse_format(format) || weights.rows() != rows ||
        weights.cols() != cols) {
      throw std::runtime_error("GgufFile gives another format or shape");
    }
    unpack(weights, values, bytes);
  });
}

const char* from_bytes(const char* format, std::size_t rows, std::size_t cols, float* values,
                       std::byte* bytes, const std::byte* source) {
  return message_of([&] {
    const qkern::Format parsed = qkern::parse_format(format).value();
    const std::span given(source, qkern::file_bytes(parsed, rows, cols));
    unpack(qkern::Weights::from_bytes(parsed, given, rows, cols), values, bytes);
  });
}

const char* from_f32(const char* format, std::size_t rows, std::size_t cols, float* values,
                     std::byte* bytes, const float* source) {
  return message_of([&] {
    const qkern::Format parsed = qkern::parse_format(format).value();
    unpack(qkern::Weights::from_f32(parsed, {source, rows * cols}, rows, cols), values, bytes);
  });
}
}
