qkern_add_test(arena_and_timing_test SOURCES arena_test.cpp timing_test.cpp LIBRARIES qkern::qkern)
