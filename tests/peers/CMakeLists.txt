qkern_add_test(peers_test
  SOURCES lanes_test.cpp ratios_test.cpp
  LIBRARIES qkern_lanes qkern_runs)
target_compile_definitions(peers_test PRIVATE
  QKERN_BENCH="$<TARGET_FILE:qkern-bench>"
  QKERN_VERSUS_REPORT="$<TARGET_FILE:qkern-versus-report>"
  QKERN_PEERS_SCRIPT="${PROJECT_SOURCE_DIR}/third_party/peers.sh")
add_dependencies(peers_test qkern-bench qkern-versus-report)
