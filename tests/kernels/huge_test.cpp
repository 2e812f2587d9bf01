// Operands of more than 2^31 elements, on the tier that a program would get.
//
// The inputs are zero except for their first and last rows, so they take almost no memory, and an
// index that wrapped would find the wrong values or fault.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "kernels/suite.hpp"

namespace qkern::test {
namespace {

constexpr size_t kCols = 8192;
constexpr size_t kRows = (size_t{1} << 31) / kCols + 67;

template <typename T>
class SparseMatrix {
 public:
  SparseMatrix(size_t rows, size_t cols, T first_row, T last_row) {
    void* start = mmap(nullptr, rows * cols * sizeof(T), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();
    values_ = {static_cast<T*>(start), rows * cols};
    madvise(start, values_.size_bytes(), MADV_HUGEPAGE);  // only to save page faults
    std::fill_n(values_.begin(), cols, first_row);
    std::fill_n(values_.rbegin(), cols, last_row);
  }
  SparseMatrix(const SparseMatrix&) = delete;
  SparseMatrix& operator=(const SparseMatrix&) = delete;
  ~SparseMatrix() { munmap(values_.data(), values_.size_bytes()); }

  span<T> values() const { return values_; }

 private:
  span<T> values_;
};

// What a row of ones gives against a sparse matrix whose first row is 7 and whose last is -14.
template <typename T>
std::vector<T> sums_of_rows() {
  std::vector<T> sums(kRows);
  sums.front() = static_cast<T>(kCols) * 7;
  sums.back() = static_cast<T>(kCols) * -14;
  return sums;
}

class Huge : public testing::Test {
 protected:
  void SetUp() override {
    if (sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) < (long{6} << 30)) {
      GTEST_SKIP() << "needs a machine with 6 GiB of memory";
    }
  }
};

TEST_F(Huge, Int8Operands) {
  const SparseMatrix<int8_t> matrix(kRows, kCols, 7, -14);
  const std::vector<int8_t> ones(kCols, 1);
  const std::vector<float> scales(kRows, 1.0f);
  std::vector<int32_t> out(kRows, -1);
  library::qgemm_i8_simd(1, kRows, kCols, ones, 1.0f, matrix.values(), scales, {}, out);
  EXPECT_TRUE(same_bits(out, sums_of_rows<int32_t>())) << "as weights";

  out.assign(kRows, -1);
  library::qgemm_i8_simd(kRows, 1, kCols, matrix.values(), 1.0f, ones, scales, {}, out);
  EXPECT_TRUE(same_bits(out, sums_of_rows<int32_t>())) << "as activations";

  out.assign(kRows, -1);
  AnyWeights::from_i8(matrix.values(), scales, kRows, kCols).qgemm(ones, 1.0f, 1, {}, out);
  EXPECT_TRUE(same_bits(out, sums_of_rows<int32_t>())) << "as packed weights";
}

TEST_F(Huge, FloatOperands) {
  const SparseMatrix<float> matrix(kRows, kCols, 7.0f, -14.0f);
  const std::vector<float> ones(kCols, 1.0f);
  const Options options{.activations = Activations::int8};
  for (const WeightClass format : {WeightClass::int4, WeightClass::block_int4}) {
    const AnyWeights weights = AnyWeights::from_f32(format, matrix.values(), kRows, kCols);
    EXPECT_LE(relative_l2_error(multiply(weights, ones, 1, options), sums_of_rows<double>()), 1e-5)
        << format;
    std::vector<float> last_row(kCols);
    weights.dequantize_row(kRows - 1, last_row);
    EXPECT_EQ(last_row, std::vector(kCols, -14.0f)) << format;
  }

  const AnyWeights one_row = AnyWeights::from_f32(WeightClass::int4, ones, 1, kCols);
  const std::vector<float> out = multiply(one_row, matrix.values(), kRows, options);
  EXPECT_LE(relative_l2_error(out, sums_of_rows<double>()), 1e-5) << "as activations";
}

TEST_F(Huge, Quantize) {
  const SparseMatrix<float> matrix(kRows, kCols, 4.0f, -14.0f);
  const SparseMatrix<uint8_t> packed(kRows, kCols / 2, 0xff, 0xff);
  EXPECT_EQ(library::quantize_f32_to_int4(matrix.values(), packed.values()), 2.0f);
  EXPECT_EQ(packed.values().front(), 0x22);
  EXPECT_EQ(packed.values().back(), 0x99);
}

}  // namespace
}  // namespace qkern::test
