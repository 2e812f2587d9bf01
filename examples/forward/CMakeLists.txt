qkern_require(fmt)

add_library(qkern_forward STATIC architecture.cpp attention.cpp model.cpp pass.cpp vector_math.cpp)
qkern_own_target(qkern_forward)
target_include_directories(qkern_forward PUBLIC "${PROJECT_SOURCE_DIR}/examples")
target_link_libraries(qkern_forward PUBLIC qkern::compiled PRIVATE fmt::fmt)
# At -O2, GCC vectorizes no loop of unknown length, nor a comparison that might trap.
set_source_files_properties(vector_math.cpp PROPERTIES
  COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3>;-fno-trapping-math")
