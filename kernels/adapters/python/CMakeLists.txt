# qkern._native. pip builds it, by way of pyproject.toml.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native NB_STATIC NOMINSIZE NB_SUPPRESS_WARNINGS
  arrays.cpp files.cpp module.cpp products.cpp weights.cpp)
qkern_own_target(_native)
set_target_properties(nanobind-static PROPERTIES UNITY_BUILD OFF)
target_compile_definitions(_native PRIVATE QKERN_VERSION="${PROJECT_VERSION}")
target_link_libraries(_native PRIVATE qkern_compiled_without_openmp)
target_link_options(_native PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)
install(TARGETS _native LIBRARY DESTINATION qkern)
