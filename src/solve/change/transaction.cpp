// A record is a numbered folder:
//
//   new/     what is still to come in, laid out as the prefix is
//   old/     what has gone, likewise
//   record   the format, a summary and each incoming file, with a NUL after each. Until it exists, nothing has moved
//   adding   exists once all has gone, and until an undo has taken every incoming file out again
//   done     exists once all has come, and until an undo starts

#include "solve/change/transaction.h"

#include <algorithm>

#include "files/changes.h"
#include "files/listing.h"
#include "files/path.h"
#include "support/text.h"

namespace kilter {
namespace {

constexpr std::string_view format = "kilter undo 1";

bool exists(const std::string& path) { return kilter::exists(HostTree(), path); }

std::string records_of(const Places& places) { return places.prefix + "/.kilter/undo"; }

/// 0 if there is none. One that has no `record` holds only downloads, and does not count.
long long last_number(const Places& places) {
  const HostTree fresh;
  long long last = 0;
  for (const DirectoryEntry& entry : entries_in(fresh, records_of(places))) {
    if (exists(join_path(records_of(places), entry.name) + "/record")) {
      last = std::max(last, parse_integer(entry.name).value_or(0));
    }
  }
  return last;
}

std::string record_folder(const Places& places, long long number) {
  return join_path(records_of(places), std::to_string(number));
}

Result<void> check_none_unfinished(const Places& places) {
  const long long last = last_number(places);
  if (last == 0 || exists(record_folder(places, last) + "/done")) return {};
  return fail("an earlier change to " + places.prefix + " was cut short; take it back with `kilter fix --undo`");
}

Result<void> discard(const Places& places, const std::string& folder) {
  return remove_path(folder + "/record").and_then([&] {
    return remove_path(last_number(places) == 0 ? std::string(parent_path(records_of(places))) : folder);
  });
}

Result<void> carry_out(const Environment& chosen, const Machine& machine, const Places& places, const Change& change,
                       const std::string& folder, const std::string& summary) {
  // The user may have taken a while to agree.
  const HostTree tree;
  const Result<Environment> environment = open_environment(tree, machine, chosen.python.executable);
  if (!environment) return tl::unexpected(environment.error());
  std::set<std::string> outgoing = outgoing_files(*environment, places, change);
  const std::vector<std::string> incoming = files_below(tree, folder + "/new");
  std::string record = std::string(format) + '\0' + summary + '\0';
  for (const std::string& file : incoming) {
    record.append(file).push_back('\0');
    const std::string path = join_path(places.prefix, file);
    if (kilter::exists(tree, path)) outgoing.insert(path);
  }
  Result<void> step = write_file(folder + "/record", record);
  for (const std::string& path : collapse(tree, places, outgoing)) {
    if (step) step = move_merging(path, join_path(folder + "/old", path_below(path, places.prefix)));
  }
  return step.and_then([&] { return write_file(folder + "/adding", ""); })
      .and_then([&] { return incoming.empty() ? Result<void>() : move_merging(folder + "/new", places.prefix); })
      .and_then([&] { return write_file(folder + "/done", ""); });
}

/// What another installer has done since to a package of the change, which an undo would mix with. Empty if nothing.
std::string find_interference(const Places& places, const std::string& folder, const std::set<std::string>& incoming) {
  const HostTree tree;
  for (const std::string& path : incoming) {
    if (path.ends_with(".dist-info/METADATA") && !exists(path))
      return std::string(base_name(parent_path(path))) + " has gone";
  }
  for (const DirectoryEntry& old :
       entries_in(tree, join_path(folder + "/old", path_below(places.site, places.prefix)))) {
    if (!old.name.ends_with(".dist-info")) continue;
    for (const DirectoryEntry& now : entries_in(tree, places.site, std::string(before(old.name, '-')) + '-')) {
      const std::string metadata = join_path(places.site, now.name + "/METADATA");
      if (exists(metadata) && !incoming.contains(metadata)) return now.name + " has come";
    }
  }
  return {};
}

Result<void> take_out(const Places& places, const std::string& folder, std::span<const std::string_view> incoming) {
  std::set<std::string> files;
  for (const std::string_view file : incoming) files.insert(join_path(places.prefix, file));
  if (const std::string event = exists(folder + "/done") ? find_interference(places, folder, files) : "";
      !event.empty()) {
    return fail(event + " since, so the change cannot be taken back; the old files are in " + folder + "/old");
  }
  Result<void> step = remove_path(folder + "/done");
  for (const std::string& path : collapse(HostTree(), places, files)) {
    if (step) step = remove_path(path);
  }
  return step.and_then([&] { return remove_path(folder + "/adding"); });
}

Result<std::string> take_back(const Places& places, const std::string& folder) {
  const Result<std::string> record = HostTree().read(folder + "/record");
  if (!record) return tl::unexpected(record.error());
  const std::vector<std::string_view> fields = split(*record, '\0');
  if (fields.size() < 3 || fields[0] != format) return fail(folder + " is a record that only a newer kilter can read");
  const std::span<const std::string_view> incoming = std::span(fields).subspan(2, fields.size() - 3);
  return (exists(folder + "/adding") ? take_out(places, folder, incoming) : Result<void>())
      .and_then([&] { return exists(folder + "/old") ? move_merging(folder + "/old", places.prefix) : Result<void>(); })
      .and_then([&] { return discard(places, folder); })
      .map([&] { return std::string(fields[1]); });
}

}  // namespace

Result<void> may_change(const Tree& tree, const Environment& environment, bool breaks_system_packages) {
  const bool is_own = environment.python.prefix != environment.python.base_prefix;
  const std::string marker = environment.python.standard_library + "/EXTERNALLY-MANAGED";
  if (!is_own && !breaks_system_packages && tree.stat(marker).kind == FileKind::file) {
    return fail(environment.python.executable +
                " is externally managed; use a virtual environment, or give --break-system-packages");
  }
  return Places::of(environment).and_then(check_none_unfinished);
}

Result<void> apply_change(const Resolver& resolver, const Environment& environment, const Change& change,
                          const std::string& summary) {
  const Result<Places> places = Places::of(environment);
  if (!places) return tl::unexpected(places.error());
  const FolderLock lock(places->prefix);
  if (Result<void> clear = check_none_unfinished(*places); !clear) return clear;
  const std::string folder = record_folder(*places, last_number(*places) + 1);
  const Result<void> applied =
      remove_path(folder)
          .and_then(
              [&] { return stage(resolver, change.incoming, *places, environment.python.executable, folder + "/new"); })
          .and_then([&] { return carry_out(environment, resolver.machine(), *places, change, folder, summary); });
  if (applied) return {};
  const Result<void> restored =
      exists(folder + "/record") ? take_back(*places, folder).map([](const std::string&) {}) : discard(*places, folder);
  return fail(applied.error().message + (restored ? "; nothing was changed" : "; run `kilter fix --undo`"));
}

Result<std::optional<std::string>> undo_change(const Environment& environment) {
  const Result<Places> places = Places::of(environment);
  if (!places) return tl::unexpected(places.error());
  const FolderLock lock(places->prefix);
  const long long last = last_number(*places);
  if (Result<void> swept = discard(*places, record_folder(*places, last + 1)); !swept)
    return tl::unexpected(swept.error());
  if (last == 0) return std::nullopt;
  return take_back(*places, record_folder(*places, last)).map([](std::string summary) {
    return std::optional(summary);
  });
}

}  // namespace kilter
