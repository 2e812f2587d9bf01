qkern_require(nlohmann_json fmt)

# Reads saved runs.
add_library(qkern_runs STATIC criterion.cpp input_text.cpp records.cpp run.cpp run_reader.cpp)
qkern_own_target(qkern_runs)
target_link_libraries(qkern_runs PUBLIC qkern_support fmt::fmt PRIVATE nlohmann_json::nlohmann_json)
