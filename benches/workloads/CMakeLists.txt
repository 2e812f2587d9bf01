qkern_require(fmt)

# What qkern's own groups share: inputs, checks, ceilings and floors.
add_library(qkern_bench_support STATIC
  data.cpp format_rows.cpp model_file.cpp model_plan.cpp tensor_roles.cpp probes.cpp roofline.cpp
  shapes.cpp stress.cpp sweeps.cpp variant.cpp verify.cpp)
qkern_own_target(qkern_bench_support)
target_link_libraries(qkern_bench_support PUBLIC qkern_bench_main qkern_support qkern::compiled fmt::fmt)

add_library(qkern_core_workloads STATIC core_workloads.cpp)
qkern_own_target(qkern_core_workloads)
target_link_libraries(qkern_core_workloads PUBLIC qkern_bench_support)
