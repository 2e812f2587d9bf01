target_sources(qkern-bench PRIVATE
  eviction.cpp gguf_group.cpp matrix_row.cpp operands.cpp products_row.cpp summary.cpp)
