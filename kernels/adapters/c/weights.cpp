// Formats and weights.
#include "boundary.hpp"

using namespace qkern;
using namespace qkern::c;

namespace {

Format format_named(const char* name) {
  if (const auto format = parse_format(required("format", name))) return *format;
  throw std::invalid_argument(std::string("qkern: format is \"") + name +
                              "\", expected one that qkern_format_name lists");
}

}  // namespace

const char* qkern_format_name(size_t index) {
  return index < all_formats.size() ? format_name(all_formats[index]).data() : nullptr;
}

qkern_status qkern_block_depth(const char* format, size_t* depth) {
  return status_of([&] { *required("depth", depth) = block_depth(format_named(format)); });
}

qkern_status qkern_file_bytes(const char* format, size_t rows, size_t cols, size_t* bytes) {
  return status_of(
      [&] { *required("bytes", bytes) = file_bytes(format_named(format), rows, cols); });
}

qkern_status qkern_packed_bytes(const char* format, size_t rows, size_t cols, size_t* bytes) {
  return status_of(
      [&] { *required("bytes", bytes) = Weights::bytes_needed(format_named(format), rows, cols); });
}

qkern_status qkern_weights_from_f32(const char* format, const float* values, size_t count,
                                    size_t rows, size_t cols, const qkern_options* options,
                                    qkern_weights** weights) {
  return make_weights(weights, [&] {
    return Weights::from_f32(format_named(format), buffer("values", values, count), rows, cols,
                             options_of(options));
  });
}

qkern_status qkern_weights_from_bytes(const char* format, const void* file, size_t file_bytes,
                                      size_t rows, size_t cols, const qkern_options* options,
                                      qkern_weights** weights) {
  return make_weights(weights, [&] {
    return Weights::from_bytes(format_named(format), bytes("file", file, file_bytes), rows, cols,
                               options_of(options));
  });
}

qkern_status qkern_weights_pack_into(const char* format, const void* file, size_t file_bytes,
                                     size_t rows, size_t cols, void* memory, size_t memory_bytes,
                                     const qkern_options* options, qkern_weights** weights) {
  return make_weights(weights, [&] {
    return Weights::pack_into(format_named(format), bytes("file", file, file_bytes), rows, cols,
                              bytes("memory", memory, memory_bytes), options_of(options));
  });
}

qkern_status qkern_weights_view(const char* format, const void* memory, size_t memory_bytes,
                                size_t rows, size_t cols, qkern_weights** weights) {
  return make_weights(weights, [&] {
    return Weights::view(format_named(format), bytes("memory", memory, memory_bytes), rows, cols);
  });
}

qkern_status qkern_weights_slice(const qkern_weights* whole, size_t first_row, size_t rows,
                                 qkern_weights** weights) {
  return make_weights(weights,
                      [&] { return required("whole", whole)->weights.slice(first_row, rows); });
}

void qkern_weights_free(qkern_weights* weights) {
  delete weights;
}

const char* qkern_weights_format(const qkern_weights* weights) {
  return weights != nullptr ? format_name(weights->weights.format()).data() : nullptr;
}

size_t qkern_weights_rows(const qkern_weights* weights) {
  return weights != nullptr ? weights->weights.rows() : 0;
}

size_t qkern_weights_cols(const qkern_weights* weights) {
  return weights != nullptr ? weights->weights.cols() : 0;
}

qkern_status qkern_weights_dequantize_row(const qkern_weights* weights, size_t row, float* out,
                                          size_t out_count) {
  return status_of([&] {
    required("weights", weights)->weights.dequantize_row(row, buffer("out", out, out_count));
  });
}

qkern_status qkern_weights_to_bytes(const qkern_weights* weights, void* out, size_t out_bytes) {
  return status_of(
      [&] { required("weights", weights)->weights.to_bytes(bytes("out", out, out_bytes)); });
}
