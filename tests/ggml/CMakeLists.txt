# The llama.cpp back end against stock llama.cpp. .ci/llama builds and runs these.
qkern_require(GTest)
set(QKERN_LLAMA_LIBRARIES "" CACHE PATH "The folder of libllama.so, built from that source")

add_executable(ggml_test EXCLUDE_FROM_ALL main.cpp formats_test.cpp graph_test.cpp model_test.cpp)
qkern_own_target(ggml_test)
add_dependencies(ggml_test ggml-qkern)
target_include_directories(ggml_test PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_include_directories(ggml_test SYSTEM PRIVATE
  "${ggml}/include" "${ggml}/src" "${ggml}/../include")
target_compile_definitions(ggml_test PRIVATE QKERN_BACKEND="$<TARGET_FILE:ggml-qkern>")
target_link_directories(ggml_test PRIVATE "${QKERN_LLAMA_LIBRARIES}")
target_link_libraries(ggml_test PRIVATE qkern::compiled GTest::gmock llama ggml ggml-cpu ggml-base)
# So that main.cpp can pose as another ggml.
set_target_properties(ggml_test PROPERTIES ENABLE_EXPORTS ON)
