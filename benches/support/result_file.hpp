// Saves a finished run in one step, so that no earlier file is ever lost or half-replaced.
#pragma once

#include <filesystem>
#include <string>

namespace qkern::bench {

/// Marks a file that the program reads, so that no output can be it, by any name or link.
void protect_input(const std::filesystem::path& path);

// Each of these throws UsageError, naming the path and the cause.

/// Refuses a protected input. It also refuses any model or program, since one may be read without
/// being named here: as another shard, a plug-in's library, or by a child process.
void require_no_input(const std::filesystem::path& output);

/// Checks before the run, changing nothing, that replace_file can succeed after it.
void require_replaceable(const std::filesystem::path& path);

void replace_file(const std::filesystem::path& path, const std::string& contents);

/// Where a run with failed rows goes: `path` itself, unless an earlier result is there.
std::filesystem::path path_for_failed_run(const std::filesystem::path& path);

/// Creates the folder if need be and checks that it takes new files.
void require_writable_folder(const std::filesystem::path& folder);

/// Saves as `stem`.json or, if that is taken, `stem`-2.json and so on. Returns the path.
std::filesystem::path save_under_new_name(const std::filesystem::path& folder,
                                          const std::string& stem, const std::string& contents);

}  // namespace qkern::bench
