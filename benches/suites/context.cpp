// Records how the program was built and set up, so that two saved runs can be told apart.
#include <string>

#include <qkern/options.hpp>
#include <qkern/threads.hpp>

#include "harness/group.hpp"

namespace qkern::bench {

// Defined in the file that write_build_info.cmake generates.
extern const char* const kCommit;
extern const char* const kCompiler;
extern const char* const kCompilerFlags;

namespace {

void add_context(Registry& registry) {
  registry.add_context("isa", std::string(isa_name(default_isa())));
  registry.add_context("threads", std::to_string(max_threads()));
  registry.add_context("compiler", kCompiler);
  registry.add_context("compiler_flags", kCompilerFlags);
  registry.add_context("commit", kCommit);
}

const Registration kContext{{.name = "context", .add_rows = add_context}};

}  // namespace
}  // namespace qkern::bench
