// Loads the back end, after seeing it decline a ggml that it was not built for.
#include <dlfcn.h>
#include <gmock/gmock.h>

#include <cstdlib>
#include <string>

#include "ggml-backend.h"

namespace {

const char* posed_version = nullptr;
int operations_inserted = 0;

std::string what_loading_says(bool expect_to_load) {
  testing::internal::CaptureStderr();
  EXPECT_EQ(ggml_backend_load(QKERN_BACKEND) != nullptr, expect_to_load);
  return testing::internal::GetCapturedStderr();
}

class Loading : public testing::Environment {
  void SetUp() override {
    using testing::HasSubstr;
    posed_version = "0.9.4";
    EXPECT_THAT(what_loading_says(false), HasSubstr("and this is 0.9.4"));
    posed_version = nullptr;
    operations_inserted = 1;
    EXPECT_THAT(what_loading_says(false), HasSubstr("numbers its operations in another way"));
    operations_inserted = 0;
    setenv("QKERN_GGML", "devise", 1);
    EXPECT_THAT(what_loading_says(false), HasSubstr("QKERN_GGML is \"devise\""));
    unsetenv("QKERN_GGML");
    EXPECT_THAT(what_loading_says(true), HasSubstr("qkern: attached"));
  }
};

}  // namespace

const char* ggml_version() {
  static const auto real =
      reinterpret_cast<decltype(&ggml_version)>(dlsym(RTLD_NEXT, "ggml_version"));
  return posed_version != nullptr ? posed_version : real();
}

const char* ggml_op_name(ggml_op op) {
  static const auto real =
      reinterpret_cast<decltype(&ggml_op_name)>(dlsym(RTLD_NEXT, "ggml_op_name"));
  return real(static_cast<ggml_op>(op - operations_inserted));
}

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  testing::AddGlobalTestEnvironment(new Loading);
  return RUN_ALL_TESTS();
}
