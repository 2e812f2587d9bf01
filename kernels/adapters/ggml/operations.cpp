#include "operations.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <new>

#include <qkern/experts.hpp>
#include <qkern/matmul.hpp>

#include "host.hpp"
#include "stored_tensor.hpp"

namespace qkern::adapter {
namespace {

using std::size_t;

size_t extent(const ggml_tensor& tensor, int dimension) {
  return static_cast<size_t>(tensor.ne[dimension]);
}

size_t row_count(const ggml_tensor& tensor) {
  return extent(tensor, 1) * extent(tensor, 2) * extent(tensor, 3);
}

// Of a row from the start of the tensor. Rows are counted through all its dimensions.
size_t row_offset(const ggml_tensor& tensor, size_t row) {
  const size_t matrix = row / extent(tensor, 1);
  return row % extent(tensor, 1) * tensor.nb[1] + matrix % extent(tensor, 2) * tensor.nb[2] +
         matrix / extent(tensor, 2) * tensor.nb[3];
}

template <class Value>
Value* row_of(const ggml_tensor& tensor, size_t row) {
  return reinterpret_cast<Value*>(static_cast<std::byte*>(tensor.data) + row_offset(tensor, row));
}

// Where a row of a tensor, or of a view of whole rows, lies among its root's matrices.
struct Place {
  size_t matrix;
  size_t row;
};

Place place_of(const ggml_tensor& weights, size_t row) {
  const ggml_tensor& root = root_of(weights);
  const size_t in_root = (weights.view_offs + row_offset(weights, row)) / root.nb[1];
  return {in_root / extent(root, 1), in_root % extent(root, 1)};
}

// Whether each of its matrices is one that Weights::slice can make.
bool is_sliceable(const ggml_tensor& weights) {
  const ggml_tensor& root = root_of(weights);
  if (!format_of(root)) return false;
  if (&root == &weights) return true;
  if (weights.type != root.type || weights.ne[0] != root.ne[0] || weights.nb[0] != root.nb[0] ||
      weights.nb[1] != root.nb[1]) {
    return false;
  }
  for (size_t row = 0; row < row_count(weights); row += extent(weights, 1)) {
    const Place place = place_of(weights, row);
    if ((weights.view_offs + row_offset(weights, row)) % root.nb[1] != 0 || place.row % 16 != 0 ||
        place.row + extent(weights, 1) > extent(root, 1)) {
      return false;
    }
  }
  return true;
}

Weights matrix_of(const ggml_tensor& weights, size_t index) {
  const Place place = place_of(weights, index * extent(weights, 1));
  return stored(weights)->matrices()[place.matrix].slice(place.row, extent(weights, 1));
}

// The work memory of a product: a line with the next share's number, then the rows of
// activations, which are quantized unless the weights are floats.
class Product {
 public:
  static constexpr size_t kCounterBytes = 64;

  static size_t row_bytes(const ggml_tensor& op) {
    const size_t cols = extent(*op.src[1], 0);
    return ggml_is_quantized(op.src[0]->type) ? QuantizedActivations::bytes_needed(1, cols)
                                              : cols * sizeof(float);
  }

  /// Writes this thread's rows, and waits at the product's only barrier.
  Product(const ggml_compute_params& thread, const ggml_tensor& op)
      : thread_(thread),
        cols_(extent(*op.src[1], 0)),
        row_bytes_(row_bytes(op)),
        quantizes_(ggml_is_quantized(op.src[0]->type)) {
    const ggml_tensor& a = *op.src[1];
    if (thread.ith == 0) new (thread.wdata) std::atomic<int>(thread.nth);
    const auto start = [&](int index) {
      return row_count(a) * static_cast<size_t>(index) / static_cast<size_t>(thread.nth);
    };
    for (size_t row = start(thread.ith); row < start(thread.ith + 1); ++row) {
      const std::span values(row_of<float>(a, row), cols_);
      if (quantizes_) {
        QuantizedActivations::quantize_into(values, 1, cols_, memory(row, 1), {.threads = 1});
      } else {
        std::ranges::copy(std::as_bytes(values), memory(row, 1).begin());
      }
    }
    host().barrier(thread.threadpool);
  }

  [[nodiscard]] bool quantizes() const { return quantizes_; }

  [[nodiscard]] QuantizedActivations quantized(size_t first, size_t count) const {
    return QuantizedActivations::view(memory(first, count), count, cols_);
  }

  [[nodiscard]] std::span<const float> floats(size_t first, size_t count) const {
    return {reinterpret_cast<const float*>(memory(first, count).data()), count * cols_};
  }

  /// More than the threads, so that one that is late holds up a small part. But each share has
  /// its own start to make, and so must be large enough to repay that.
  [[nodiscard]] int shares_for(size_t rows, size_t weights) const {
    constexpr size_t kLeastWork = size_t{8} << 20;
    constexpr size_t kMostPerThread = 4;
    constexpr size_t kRowsToReadWeights = 3;
    const auto threads = static_cast<size_t>(thread_.nth);
    if (threads == 1) return 1;
    const size_t each = std::clamp<size_t>(
        (rows + kRowsToReadWeights) * weights / threads / kLeastWork, 1, kMostPerThread);
    return static_cast<int>(each * threads);
  }

  /// Calls `work(index)` for this thread's part of the indices below `count`, as it comes free.
  template <class Work>
  void deal(int count, const Work& work) const {
    auto& next = *static_cast<std::atomic<int>*>(thread_.wdata);
    for (int index = thread_.ith; index < count;
         index = next.fetch_add(1, std::memory_order_relaxed)) {
      work(index);
    }
  }

 private:
  [[nodiscard]] std::span<std::byte> memory(size_t first, size_t count) const {
    return {static_cast<std::byte*>(thread_.wdata) + kCounterBytes + first * row_bytes_,
            count * row_bytes_};
  }

  const ggml_compute_params& thread_;
  size_t cols_;
  size_t row_bytes_;
  bool quantizes_;
};

void mul_mat(const ggml_compute_params& thread, const ggml_tensor& op) {
  const ggml_tensor& weights = *op.src[0];
  const ggml_tensor& a = *op.src[1];
  const Product product(thread, op);
  // Neighbouring batches that one matrix serves are one product.
  const bool one_matrix = weights.ne[2] * weights.ne[3] == 1;
  const size_t m = one_matrix ? row_count(a) : extent(a, 1) * extent(a, 2) / extent(weights, 2);
  const size_t n = extent(weights, 1);
  const auto batches = static_cast<int>(row_count(a) / m);
  const int shares = (product.shares_for(row_count(a), n * extent(a, 0)) + batches - 1) / batches;
  product.deal(batches * shares, [&](int index) {
    const auto batch = static_cast<size_t>(index / shares);
    const size_t outer = batch / extent(weights, 2) / (extent(a, 3) / extent(weights, 3));
    const Weights matrix =
        matrix_of(weights, outer * extent(weights, 2) + batch % extent(weights, 2));
    const std::span out(row_of<float>(op, batch * m), m * n);
    const Options options{.threads = 1, .share = {index % shares, shares}};
    if (product.quantizes())
      return matmul(matrix, product.quantized(batch * m, m), out, {}, options);
    matmul(matrix, product.floats(batch * m, m), m, out, {}, options);
  });
}

void mul_mat_id(const ggml_compute_params& thread, const ggml_tensor& op) {
  const ggml_tensor& weights = *op.src[0];
  const ggml_tensor& a = *op.src[1];
  const ggml_tensor& ids = *op.src[2];
  const Product product(thread, op);
  const size_t used = extent(ids, 0);
  const size_t tokens = extent(ids, 1);
  const size_t stride = tokens > 1 ? ids.nb[1] / sizeof(std::int32_t) : used;
  const Routing routing{
      {row_of<std::int32_t>(ids, 0), (tokens - 1) * stride + used}, used, a.ne[1] != 1, stride};
  const size_t busy = std::min(tokens * used, extent(weights, 2));
  const int shares =
      product.shares_for(tokens * used / busy, busy * extent(weights, 1) * extent(a, 0));
  product.deal(shares, [&](int index) {
    const auto multiply = [&](const auto& rows) {
      matmul_experts(stored(weights)->matrices(), routing, rows, tokens,
                     {row_of<float>(op, 0), row_count(op) * extent(op, 0)},
                     {.threads = 1, .share = {index, shares}});
    };
    product.quantizes() ? multiply(product.quantized(0, row_count(a)))
                        : multiply(product.floats(0, row_count(a)));
  });
}

void get_rows(const ggml_compute_params& thread, const ggml_tensor& op) {
  const ggml_tensor& ids = *op.src[1];
  const Weights& table = stored(*op.src[0])->matrices().front();
  for (auto i = static_cast<size_t>(thread.ith); i < row_count(op);
       i += static_cast<size_t>(thread.nth)) {
    const auto row = static_cast<size_t>(row_of<std::int32_t>(ids, 0)[i]);
    table.dequantize_row(row, {row_of<float>(op, i), table.cols()});
  }
}

}  // namespace

bool only_describes(const ggml_tensor& op) noexcept {
  return op.op == GGML_OP_NONE || op.op == GGML_OP_RESHAPE || op.op == GGML_OP_VIEW ||
         op.op == GGML_OP_PERMUTE || op.op == GGML_OP_TRANSPOSE;
}

bool can_run(const ggml_tensor& op) noexcept {
  if (op.op != GGML_OP_MUL_MAT && op.op != GGML_OP_MUL_MAT_ID && op.op != GGML_OP_GET_ROWS)
    return false;
  if (op.type != GGML_TYPE_F32 || !ggml_is_contiguous(&op)) return false;
  const ggml_tensor& weights = *op.src[0];
  const ggml_tensor& a = *op.src[1];
  if (op.op == GGML_OP_GET_ROWS) {
    return format_of(weights) && ggml_is_matrix(&weights) && ggml_is_contiguous(&a);
  }
  if (a.type != GGML_TYPE_F32 || a.nb[0] != sizeof(float)) return false;
  if (op.op == GGML_OP_MUL_MAT) return is_sliceable(weights);
  const ggml_tensor& ids = *op.src[2];
  return format_of(weights) && (a.ne[1] == 1 || a.ne[1] == ids.ne[0]) &&
         ids.nb[0] == sizeof(std::int32_t) &&
         (ids.ne[1] <= 1 || ids.nb[1] >= ids.nb[0] * extent(ids, 0));
}

size_t work_bytes(const ggml_tensor& op) {
  if (op.op == GGML_OP_GET_ROWS) return 0;
  return Product::kCounterBytes + row_count(*op.src[1]) * Product::row_bytes(op);
}

void run(const ggml_compute_params& thread, const ggml_tensor& op) {
  if (ggml_is_empty(&op)) return;
  if (op.op == GGML_OP_MUL_MAT) return mul_mat(thread, op);
  op.op == GGML_OP_MUL_MAT_ID ? mul_mat_id(thread, op) : get_rows(thread, op);
}

}  // namespace qkern::adapter
