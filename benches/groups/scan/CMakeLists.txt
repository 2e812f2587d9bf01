add_library(qkern_scan STATIC recurrence.cpp)
qkern_own_target(qkern_scan)
# A debug build would ignore the request to unroll.
target_compile_options(qkern_scan PRIVATE -O2)
target_link_libraries(qkern_scan PUBLIC qkern_workloads)

target_sources(qkern-bench PRIVATE scan.cpp)
target_link_libraries(qkern-bench PRIVATE qkern_scan)
