qkern_require(nlohmann_json CLI11 fmt)

add_library(qkern_compare STATIC
  alternation.cpp comparison.cpp program.cpp render_json.cpp reports.cpp repository.cpp
  revisions.cpp saved_runs.cpp trial.cpp)
qkern_own_target(qkern_compare)
target_link_libraries(qkern_compare PUBLIC qkern_report PRIVATE nlohmann_json::nlohmann_json)

add_executable(qkern-compare main.cpp)
qkern_own_target(qkern-compare)
target_compile_definitions(qkern-compare PRIVATE QKERN_VERSION="${PROJECT_VERSION}")
# Nothing in main.cpp is hot, and optimizing CLI11 triples its compile time.
target_compile_options(qkern-compare PRIVATE -O0)
target_link_libraries(qkern-compare PRIVATE qkern_compare CLI11::CLI11)
qkern_install_part(qkern-compare "${CMAKE_INSTALL_BINDIR}")
