# Writes OUTPUT with the commit of SOURCE_DIR, COMPILER and FLAGS. It runs on every build, and
# leaves the file alone when nothing has changed.
set(commit "")
# Without this test, a copy of the source inside another repository would report that one's commit.
if(EXISTS "${SOURCE_DIR}/.git")
  execute_process(COMMAND git describe --always --dirty --abbrev=7 --exclude=*
    WORKING_DIRECTORY "${SOURCE_DIR}" OUTPUT_VARIABLE commit
    OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(commit STREQUAL "")
  set(commit unknown)
endif()

file(CONFIGURE OUTPUT "${OUTPUT}" @ONLY ESCAPE_QUOTES CONTENT [[
namespace qkern::bench {
extern const char* const kCommit = "@commit@";
extern const char* const kCompiler = "@COMPILER@";
extern const char* const kCompilerFlags = "@FLAGS@";
}
]])
