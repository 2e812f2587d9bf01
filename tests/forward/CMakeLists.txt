qkern_require(nlohmann_json)

qkern_add_test(forward_test
  SOURCES architecture_test.cpp pass_test.cpp recipes_test.cpp rows_test.cpp tiny_llama.cpp
  LIBRARIES qkern_quality nlohmann_json::nlohmann_json)
target_compile_options(forward_test PRIVATE -O0)  # the model is tiny, and it builds far faster
target_compile_definitions(forward_test PRIVATE QKERN_BENCH="$<TARGET_FILE:qkern-bench>")
add_dependencies(forward_test qkern-bench)
