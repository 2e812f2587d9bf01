# Loads plug-ins, checks them, and times them in alternation.
add_library(qkern_race STATIC
  crash_guard.cpp edge_check.cpp entrant.cpp fairness.cpp fenced_memory.cpp lane.cpp operands.cpp
  plugin.cpp race.cpp unique_symbols.cpp)
qkern_own_target(qkern_race)
target_link_libraries(qkern_race PUBLIC qkern_workloads PRIVATE ${CMAKE_DL_LIBS})
