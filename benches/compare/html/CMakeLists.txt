# The page carries its style and its script, so the program has to.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.css page.js)
file(READ page.css page_style)
file(READ page.js page_script)
configure_file(assets.cpp.in assets.cpp @ONLY)

target_sources(qkern_compare PRIVATE
  chart.cpp product_name.cpp run_charts.cpp table.cpp trend.cpp
  "${CMAKE_CURRENT_BINARY_DIR}/assets.cpp")
