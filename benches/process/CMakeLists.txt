add_library(qkern_process STATIC process.cpp)
qkern_own_target(qkern_process)
target_include_directories(qkern_process PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/benches>)
