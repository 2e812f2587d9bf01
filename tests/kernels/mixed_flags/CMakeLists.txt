# One program linked in both orders. .ci/tiers builds the two and runs them on a CPU without AVX.
foreach(part IN ITEMS baseline_part avx2_part)
  add_library(${part} OBJECT part.cpp)
  qkern_test_target(${part})
  target_compile_definitions(${part} PRIVATE PART_NAME=${part})
  target_link_libraries(${part} PRIVATE qkern::qkern)
  # Nothing is inlined, so every function that the two could share is there for the linker to pick.
  target_compile_options(${part} PRIVATE -O0)
  # .ci/tiers finds the object by its source's name.
  set_target_properties(${part} PROPERTIES UNITY_BUILD OFF)
endforeach()
target_compile_options(avx2_part PRIVATE -mavx2 -mfma)

add_executable(avx2_linked_first
  $<TARGET_OBJECTS:avx2_part> $<TARGET_OBJECTS:baseline_part> main.cpp)
add_executable(avx2_linked_last
  $<TARGET_OBJECTS:baseline_part> $<TARGET_OBJECTS:avx2_part> main.cpp)
foreach(program IN ITEMS avx2_linked_first avx2_linked_last)
  qkern_test_target(${program})
  target_link_libraries(${program} PRIVATE qkern::qkern)
endforeach()
