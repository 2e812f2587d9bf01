qkern_require(fmt)

# What qkern's own groups share: inputs, checks, ceilings and floors.
add_library(qkern_workloads STATIC
  core_workloads.cpp data.cpp matrix.cpp model_file.cpp model_plan.cpp probes.cpp product_row.cpp
  routed_product.cpp
  random_rows.cpp roofline.cpp rotation.cpp stress.cpp sweeps.cpp tensor_roles.cpp verify.cpp)
qkern_own_target(qkern_workloads)
target_link_libraries(qkern_workloads PUBLIC qkern_bench_main qkern_support qkern::compiled fmt::fmt)
