qkern_require(fmt)

add_library(qkern_forward STATIC
  architecture.cpp attention.cpp model.cpp pass.cpp quality.cpp tokens.cpp)
qkern_own_target(qkern_forward)
target_link_libraries(qkern_forward PUBLIC qkern::compiled qkern_runs fmt::fmt)
# At -O2, GCC vectorizes no loop of unknown length.
set_source_files_properties(attention.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)

target_sources(qkern-bench PRIVATE forward_group.cpp forward_rows.cpp)
target_link_libraries(qkern-bench PRIVATE qkern_forward)
