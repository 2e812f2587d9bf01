// Records how the program was built and set up, so that two saved runs can be told apart.
#include <fmt/format.h>

#include <string>
#include <vector>

#include <qkern/matmul.hpp>
#include <qkern/threads.hpp>

#include "harness/group.hpp"

namespace qkern::bench {

// Defined in the file that write_build_info.cmake generates.
extern const char* const kCommit;
extern const char* const kCompiler;
extern const char* const kCompilerFlags;

namespace {

// Has the orders measured now, and pins them, so that every row of a run has those in its context.
std::string settle_read_orders() {
  constexpr std::size_t kSize = 1024;
  const std::vector<float> a(kSize);
  std::vector<float> out(kSize);
  for (const Format format : {Format::q4_0, Format::q8_0}) {
    const std::vector<std::byte> zeros(file_bytes(format, kSize, kSize));
    matmul(Weights::from_bytes(format, zeros, kSize, kSize, {.threads = 1}), a, 1, out, {},
           {.threads = 1, .activations = Activations::int8});
  }
  ReadOrders orders = read_orders();
  for (ReadOrder* order : {&orders.narrow, &orders.wide}) {
    if (*order == ReadOrder::automatic)
      *order = ReadOrder::four_streams;  // this tier has no choice
  }
  set_read_orders(orders);
  return fmt::format("{},{}", read_order_name(orders.narrow), read_order_name(orders.wide));
}

void add_context(Registry& registry) {
  registry.add_context("isa", std::string(isa_name(default_isa())));
  registry.add_context("read_order", settle_read_orders());
  registry.add_context("threads", std::to_string(max_threads()));
  registry.add_context("compiler", kCompiler);
  registry.add_context("compiler_flags", kCompilerFlags);
  registry.add_context("commit", kCommit);
}

const Registration kContext{{.name = "context", .add_rows = add_context}};

}  // namespace
}  // namespace qkern::bench
