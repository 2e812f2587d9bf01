qkern_require(CLI11 fmt)

# The page carries its style and its script, so the program has to.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/page.css page/page.js)
file(READ page/page.css page_style)
file(READ page/page.js page_script)
configure_file(page/assets.cpp.in assets.cpp @ONLY)

# qkern against its peers and recipes against each other, for a run that has just ended or was saved.
add_library(qkern_standings STATIC
  recipes.cpp standings.cpp standings_chart.cpp standings_tables.cpp svg.cpp)
qkern_own_target(qkern_standings)
target_link_libraries(qkern_standings PUBLIC qkern_runs)

# The tables that end a run of qkern-bench.
add_library(qkern_run_tables STATIC ceiling_table.cpp model_tables.cpp tier_table.cpp)
qkern_own_target(qkern_run_tables)
target_link_libraries(qkern_run_tables PUBLIC qkern_standings qkern_workloads)

# Saved runs and comparisons, as text, Markdown or a page.
add_library(qkern_report STATIC
  render_text.cpp run_report.cpp page/answer.cpp page/chart.cpp page/page.cpp page/run_charts.cpp
  page/table.cpp page/trend.cpp "${CMAKE_CURRENT_BINARY_DIR}/assets.cpp")
qkern_own_target(qkern_report)
target_include_directories(qkern_report PRIVATE "${PROJECT_SOURCE_DIR}/kernels/include")
target_link_libraries(qkern_report PUBLIC qkern_standings)

add_executable(qkern-versus-report versus_report.cpp)
qkern_own_target(qkern-versus-report)
# Nothing in it is hot, and CLI11 is slow to optimize.
target_compile_options(qkern-versus-report PRIVATE -O0)
target_link_libraries(qkern-versus-report PRIVATE qkern_standings CLI11::CLI11)
qkern_install_part(qkern-versus-report "${CMAKE_INSTALL_BINDIR}")
