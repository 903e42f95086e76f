#include "solve/facts/cheap_errors.h"

#include <fmt/core.h>

#include <algorithm>

#include "environment/module_files.h"
#include "files/path.h"
#include "solve/facts/build.h"
#include "solve/index/fetch.h"
#include "support/text.h"

namespace kilter {
namespace {

/// A shared library. Two wheels may share an extension module, as OpenCV's do, and still work.
struct Library {
  std::string path;
  std::string size;
  std::string crc;  // "0" if unknown
};

struct Reading {
  /// Only for a wheel with binaries, and until nothing more is asked of it.
  std::optional<Wheel> wheel;
  Result<void> status;
  std::vector<Finding> errors;
  std::vector<Library> libraries;
};

bool is_library(std::string_view path) { return base_name(path).starts_with("lib") && is_binary_name(base_name(path)); }

std::vector<Library> installed_libraries(const Distribution* distribution) {
  std::vector<Library> libraries;
  for (const RecordedFile& file : distribution != nullptr ? distribution->files() : std::span<const RecordedFile>()) {
    if (file.size && is_library(file.path))
      libraries.push_back({std::string(file.path), std::to_string(*file.size), "0"});
  }
  return libraries;
}

Result<void> read_libraries(Wheel& wheel, Reading& reading) {
  const auto list = [&] {
    std::string lines;
    for (const ZipMember& one : wheel.members()) {
      if (is_library(one.path)) lines += fmt::format("{}\t{}\t{}\n", one.path, one.size, one.crc);
    }
    return lines;
  };
  return wheel.recall("libraries", list).map([&](const std::string& lines) {
    for (const std::string_view line : split(lines, '\n')) {
      const std::vector<std::string_view> fields = split(line, '\t');
      if (fields.size() != 3) continue;
      reading.libraries.push_back({std::string(fields[0]), std::string(fields[1]), std::string(fields[2])});
    }
  });
}

Result<void> judge_numpy(Wheel& wheel, const Release& numpy, Reading& reading) {
  const Release& release = wheel.release();
  if (&release == &numpy) return {};
  return numpy_accepted(wheel).map([&](const std::string& accepted) {
    if (SpecifierSet::parse(accepted).value_or(SpecifierSet()).contains(numpy.version)) return;
    reading.errors.push_back({.code = Code::numpy_abi,
                              .title = fmt::format("{} was built for numpy{}", release.label(), accepted),
                              .packages = {release.name, numpy.name},
                              .need = Need{Need::Kind::numpy_abi, accepted, {}, release.name, numpy.name}});
  });
}

Result<void> read_release(const Resolver& resolver, const Release& release, const Environment* installed,
                          Reading& reading) {
  if (release.is_installed()) reading.libraries = installed_libraries(installed->find_distribution(release.name));
  const std::optional<WheelName> name = release.wheel_name();
  if (!name || name->platforms.front() == "any") return {};
  Wheel& wheel = reading.wheel.emplace(resolver, release);
  return judge_gpu_build(wheel, release.label())
      .and_then([&](std::vector<Finding> errors) {
        reading.errors = std::move(errors);
        return judge_glibc(wheel, release.label());
      })
      .and_then([&](std::optional<Finding> error) {
        if (error) reading.errors.push_back(std::move(*error));
        return read_libraries(wheel, reading);
      });
}

/// Only the first, since the choice between two wheels mostly settles the others too.
std::optional<Finding> find_clash(const Solution& solution, std::span<const Reading> readings) {
  std::map<std::string_view, std::pair<const Release*, const Library*>> owners;
  for (size_t i = 0; i < solution.size(); ++i) {
    const Release& release = solution[i];
    for (const Library& library : readings[i].libraries) {
      const auto [other, copy] = owners.try_emplace(library.path, &release, &library).first->second;
      const bool differ =
          copy->size != library.size || (copy->crc != library.crc && copy->crc != "0" && library.crc != "0");
      if (!differ || (release.is_installed() && other->is_installed())) continue;
      return Finding{
          .code = Code::overwritten_files,
          .title = fmt::format("{} and {} both install {}", other->name, release.name, base_name(library.path)),
          .packages = {other->name, release.name},
          .need = Need{Need::Kind::library, library.path, {}, other->name, release.name}};
    }
  }
  return std::nullopt;
}

Result<std::vector<Finding>> gather_errors(const Goal& goal, const Solution& solution,
                                           std::span<const Reading> readings) {
  Report report;
  for (const Reading& reading : readings) {
    if (!reading.status) return tl::unexpected(reading.status.error());
    std::ranges::copy(reading.errors, std::back_inserter(report.findings));
  }
  silence(report, goal.ignored);
  // Whatever mends the others brings other wheels.
  if (auto clash = report.findings.empty() ? find_clash(solution, readings) : std::nullopt) {
    report.findings.push_back(std::move(*clash));
    silence(report, goal.ignored);
  }
  return std::move(report.findings);
}

}  // namespace

Result<std::vector<Finding>> find_cheap_errors(const Resolver& resolver, const Goal& goal, const Solution& solution,
                                               const Environment* installed) {
  std::vector<Reading> readings(solution.size());
  const auto read = [&](size_t i) { readings[i].status = read_release(resolver, solution[i], installed, readings[i]); };
  // A framework that moves takes its libraries with it, so those need not be read yet.
  in_parallel(solution.size(), [&](size_t i) {
    if (goal.requests(solution[i].name)) read(i);
  });
  if (auto errors = gather_errors(goal, solution, readings); !errors || !errors->empty()) return errors;

  // Some extension modules are never imported, so they are left to the checker if that is to run.
  const Release* numpy = goal.is_quick ? find_release(solution, "numpy") : nullptr;
  in_parallel(solution.size(), [&](size_t i) {
    Reading& reading = readings[i];
    if (!goal.requests(solution[i].name)) read(i);
    if (numpy != nullptr && reading.wheel && reading.status)
      reading.status = judge_numpy(*reading.wheel, *numpy, reading);
    reading.wheel.reset();
  });
  return gather_errors(goal, solution, readings);
}

}  // namespace kilter
