#include "solve/goal.h"

#include <algorithm>

#include "files/path.h"
#include "packaging/requirements_file.h"
#include "support/logins.h"
#include "support/text.h"
#include "support/words.h"

namespace kilter {
namespace {

class GoalReader {
 public:
  GoalReader(const Tree& tree, const Machine& machine, LockTarget target, IndexOptions& indexes)
      : tree_(tree), machine_(machine), target_(std::move(target)), indexes_(indexes) {}

  Result<Goal> read(const Wishes& wishes) && {
    goal_.problem.extras = target_.extras = wishes.extras;
    goal_.problem.building = Building::if_needed;
    // uv reads its variable only while no option names a file, and each fact brings such an option.
    for (const auto& files :
         {wishes.constraint_files, split_words(machine_.variable("UV_CONSTRAINT").value_or(""), " ")}) {
      for (const std::string& file : files)
        goal_.problem.constraint_files.push_back(contains(file, "://") ? file : absolute(file));
    }
    Result<void> step;
    for (const std::string& text : wishes.requirements) step = step.and_then([&] { return read_typed(text); });
    for (const std::string& file : wishes.files) step = step.and_then([&] { return read_file(absolute(file)); });
    return step.map([&] { return std::move(goal_); }).map_error([](const Error& error) {
      return Error{without_logins(error.message)};
    });
  }

 private:
  [[nodiscard]] std::string absolute(std::string_view path) const {
    return normal_path(join_path(machine_.working_directory, path));
  }

  void request(std::span<const Requirement> requirements) {
    std::ranges::copy_if(requirements, std::back_inserter(goal_.requested), [&](const Requirement& one) {
      return !one.marker || one.marker->evaluate(target_.markers) != false;
    });
  }

  Result<void> read_typed(const std::string& text) {
    // Each becomes a line of a file, where a second line could be an option.
    if (text.find_first_of("\r\n") != std::string::npos) return fail("a requirement cannot have a line break");
    // Even if it is not there: anybody may have put a package called requirements.txt on an index.
    const bool is_listing = text.ends_with(".toml") || text.ends_with(".txt") || text.ends_with(".in");
    if (is_listing && !contains(text, "://")) return read_file(absolute(text));
    const std::string_view place =
        std::string_view(text).substr(0, text.ends_with(']') ? text.rfind('[') : text.size());
    const bool is_path =
        place.starts_with('.') || contains(place, "/") || place.ends_with(".whl") || place.ends_with(".tar.gz");
    if (is_path && tree_.stat(absolute(place)).kind != FileKind::missing) {
      goal_.problem.requirements.push_back(address_of(absolute(place)) + text.substr(place.size()));
      return {};
    }
    if (is_path && !contains(text, "@") && !contains(text, ";") && !contains(text, "://")) {
      return cannot_read(absolute(place), "No such file or directory");
    }
    if (contains(before(text, '@'), "://")) {
      goal_.problem.requirements.push_back(text);
      return {};
    }
    return Requirement::parse(text).map([&](const Requirement& requirement) {
      goal_.problem.requirements.push_back(text);
      request({&requirement, 1});
    });
  }

  Result<void> read_file(const std::string& path) {
    const Result<std::string> text = tree_.read(path);
    if (!text) return tl::unexpected(text.error());
    if (base_name(path) == "pyproject.toml") {
      goal_.problem.files.push_back(path);
      return parse_project_requirements(*text, path, goal_.problem.extras).map([&](const auto& all) { request(all); });
    }
    return lock_format(path)
        .and_then([&](LockFormat format) {
          return format == LockFormat::pylock ? read_pylock(*text, path) : read_listing(path);
        })
        .and_then([&] { return read_runtimes(tree_, path); })
        .map([&](const auto& runtimes) { std::ranges::copy(runtimes, std::back_inserter(goal_.runtimes)); });
  }

  Result<void> read_pylock(std::string_view text, const std::string& path) {
    return parse_pylock(text, path, target_).map([&](const Solution& releases) {
      std::ranges::copy(releases, std::back_inserter(goal_.locked));
      for (const Release& release : releases) {
        if (const auto pin = Requirement::parse(release.name + "==" + release.version.text())) request({&*pin, 1});
      }
    });
  }

  Result<void> read_listing(const std::string& path) {
    goal_.problem.files.push_back(path);
    return read_requirements_file(path, [&](std::string_view one) { return tree_.read(one); })
        .map([&](RequirementsFile file) {
          request(file.requirements);
          goal_.problem.hashes.merge(file.hashes);
          for (const auto& [option, value] : file.index_options) take_index_option(option, value, path);
        });
  }

  /// pip and uv replace `${NAME}`, which is how such a file keeps a password out.
  [[nodiscard]] std::string expand(std::string text) const {
    for (const auto& [name, value] : machine_.variables)
      text = replace_all(text, std::string("${").append(name).append("}"), value);
    return text;
  }

  /// uv reads these itself, but only when it is given that file.
  void take_index_option(const std::string& option, std::string written, const std::string& path) {
    const std::string beside = join_path(parent_path(path), expand(written));
    if (option == "--find-links" && tree_.stat(beside).kind != FileKind::missing)
      written = address_of(normal_path(beside));
    const std::string value = expand(written);
    if (option == "--no-index") indexes_.no_index = true;
    if (option == "--index-url" && indexes_.default_index.empty()) indexes_.default_index = value;
    if (option == "--extra-index-url") indexes_.extra_index_urls.push_back(value);
    if (option == "--find-links") indexes_.find_links.push_back(value);
    // A variable stays one, since some indexes take their token as a part of the path.
    goal_.index_lines.emplace_back(trim(option + ' ' + http::without_credentials(written)));
  }

  const Tree& tree_;
  const Machine& machine_;
  LockTarget target_;
  IndexOptions& indexes_;
  Goal goal_;
};

}  // namespace

bool Goal::requests(std::string_view name) const {
  return std::ranges::count(requested, name, &Requirement::name) != 0;
}

bool Goal::allows(std::string_view name, const Version& version) const {
  return std::ranges::all_of(requested,
                             [&](const auto& one) { return one.name != name || one.specifiers.contains(version); });
}

void Goal::restate(FunctionRef<void(Requirement&)> alter) {
  problem.files.clear();
  problem.extras.clear();
  // Paths and addresses have no name to be among those.
  std::erase_if(problem.requirements, [](const std::string& line) { return Requirement::parse(line).has_value(); });
  for (Requirement& requirement : requested) {
    alter(requirement);
    problem.requirements.push_back(requirement.text());
  }
}

bool is_pinned(const Requirement& requirement) {
  return !requirement.url.empty() || std::ranges::any_of(requirement.specifiers.clauses, [](const Specifier& clause) {
    return clause.op == Specifier::Operator::equal && !clause.wildcard;
  });
}

Result<Goal> read_goal(const Tree& tree, const Machine& machine, const LockTarget& target, const Wishes& wishes,
                       IndexOptions& indexes) {
  return GoalReader(tree, machine, target, indexes).read(wishes).and_then([&](Goal goal) -> Result<Goal> {
    if (goal.locked.empty() || wishes.requirements.size() + wishes.files.size() == 1) return goal;
    return fail("a pylock.toml is complete, so nothing else can be asked for beside it");
  });
}

}  // namespace kilter
