qkern_add_test(gguf_test SOURCES damage_test.cpp reader_test.cpp LIBRARIES qkern::compiled)

# What models/check_models.py loads.
add_library(qkern_for_python MODULE EXCLUDE_FROM_ALL models/for_python.cpp)
qkern_own_target(qkern_for_python)
set_target_properties(qkern_for_python PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
target_link_libraries(qkern_for_python PRIVATE qkern::compiled)

# Only Clang has libFuzzer, so the script `fuzz` links it. This keeps the file compiling.
add_library(gguf_fuzz_target OBJECT fuzz_target.cpp)
qkern_test_target(gguf_fuzz_target)
target_link_libraries(gguf_fuzz_target PRIVATE qkern::compiled)
