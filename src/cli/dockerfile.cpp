#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "cli/host.h"
#include "cli/progress.h"
#include "cli/solving.h"
#include "deploy/dockerfile/context.h"
#include "deploy/dockerfile/fitting.h"
#include "deploy/dockerfile/framework_image.h"
#include "deploy/dockerfile/freeze.h"
#include "files/path.h"
#include "findings/codes.h"
#include "image/reference.h"
#include "machine/description.h"
#include "report/display.h"
#include "solve/system_packages.h"
#include "support/text.h"

namespace kilter {
namespace {

constexpr std::string_view examples = R"(Examples:
  kilter dockerfile -- python train.py                         from the current environment
  kilter dockerfile -r pylock.toml --gpu H100 --driver 550     from a lock, for that machine
  kilter dockerfile -r requirements.txt --base python:3.12     on this image, which is checked
  kilter dockerfile tensorflow==2.19.0 --base framework        on TensorFlow's own image)";

struct DockerfileOptions {
  SolveOptions solving;
  std::string base;
  std::string registry;
  std::string output = "Dockerfile";
  bool leaves_base_unread = false;
  bool force = false;
  std::vector<std::string> apt_packages;
  std::vector<std::string> command;
};

/// A base, and the packages that go with it.
struct Candidate {
  Base base;
  Solving solving;
  Solved solved;

  /// A wheel that is too new for the base leaves its source to be built.
  [[nodiscard]] ptrdiff_t source_count() const {
    return std::ranges::count_if(
        solved.releases, [](const Release& one) { return one.origin == Release::Origin::index && one.is_source(); });
  }
};

Outcome refusal(const Base& base, const std::vector<std::string>& reasons) {
  std::string text = "An image on " + printable(base.name) + " would not work:\n";
  for (const std::string& reason : reasons) text += "  " + printable(reason) + '\n';
  return {text + "Nothing was written. Try another --base, or other packages.\n", ExitStatus::problems_found};
}

Outcome refusal(const Base& base, const Fitting& fitting) {
  std::vector<std::string> lines;
  lines.reserve(fitting.errors.size() + fitting.notes.size());
  for (const Finding& error : fitting.errors)
    lines.push_back(fmt::format("error[{}]: {}", name_of(error.code), error.title));
  lines.insert(lines.end(), fitting.notes.begin(), fitting.notes.end());
  return refusal(base, lines);
}

class Writer {
 public:
  Writer(DockerfileOptions& options, Host& host, const BuildContext& context, const Environment* environment)
      : options_(options),
        given_(options.solving),
        host_(host),
        context_(context),
        environment_(environment),
        target_(host.machine()) {}

  Result<Outcome> run() {
    const Result<std::vector<Base>> bases = choose_inputs().and_then([&] { return list_bases(); });
    if (!bases) return tl::unexpected(bases.error());
    std::optional<Candidate> best;
    Result<Outcome> failure = Outcome{"", ExitStatus::problems_found};
    for (const Base& base : *bases) {
      if (!given_.python_version.empty() && usual_python() != base.python_version) {
        return refusal(
            base, {fmt::format("it has Python {}, and the packages are for {}", base.python_version, usual_python())});
      }
      Result<Candidate> candidate = solve_on(base);
      if (!candidate) {
        failure = tl::unexpected(candidate.error());
      } else if (!candidate->solved.is_solved()) {
        const std::string earlier = failure ? failure->output : "";
        failure =
            Outcome{earlier + "On " + printable(base.name) + ":\n" + plan_of(*candidate), ExitStatus::problems_found};
      } else if (!best || candidate->source_count() < best->source_count()) {
        best.emplace(std::move(*candidate));
      }
      if (best && best->source_count() == 0) break;
    }
    return best ? fit_and_write(*best) : failure;
  }

 private:
  /// With nothing named, it is the environment. A lock or an environment also settles the Python.
  Result<void> choose_inputs() {
    Wishes& wishes = given_.wishes;
    is_frozen_ = wishes.requirements.empty() && wishes.files.empty();
    if (is_frozen_) {
      wishes.requirements = freeze(*environment_);
      if (wishes.requirements.empty())
        return fail(environment_->python.prefix + " has no packages; name some, or give -r FILE");
    }
    std::string& version = given_.python_version;
    for (const auto* paths : {&wishes.files, &wishes.requirements}) {
      for (const std::string& path : *paths) {
        // A wheel may be named too, and is far longer than any lock.
        const auto text = host_.tree().read(join_path(target_.working_directory, path), {.length = 1U << 24U});
        if (version.empty()) version = python_of_lock(text.value_or(""));
      }
    }
    return {};
  }

  /// Such as "3.12". Empty if what was given is no version of Python 3.
  [[nodiscard]] std::string usual_python() const {
    const std::optional<Version> given = Version::parse(given_.python_version);
    if (given) return given->part(0) == 3 ? fmt::format("3.{}", given->part(1)) : "";
    return given_.python_version.empty() ? fmt::format("3.{}", environment_->python.minor_version) : "";
  }

  Result<Solving> prepare(const Base& base) {
    host_.suppose(base.machine);
    SolveOptions options = given_;
    options.python_version = base.python_version;
    return options.prepare(host_, environment_).map([&](Solving solving) {
      // An environment is complete, even where it breaks what its packages declare.
      solving.goal.problem.with_dependencies &= !is_frozen_;
      if (!framework_pin_.empty()) solving.goal.problem.constraints.push_back(framework_pin_);
      return solving;
    });
  }

  Result<std::vector<Base>> list_bases() {
    // A target file's system is the host's, which a container does not share.
    const std::string system = given_.machine.description.os.empty() ? "" : target_.os;
    std::vector<Base> slim = slim_bases(target_, usual_python(), system, options_.registry);
    if (slim.empty()) return fail("--python-version takes a version from 3.7 on, not " + given_.python_version);
    if (options_.base.empty()) return slim;
    Base& unread = slim.front();
    unread.name = options_.base;
    const bool is_a_frameworks = options_.base == "framework";
    if (is_a_frameworks) {
      const Result<FrameworkImage> image = prepare(unread).and_then([&](const Solving& solving) {
        return find_framework_image(solving.resolver, solving.goal, target_, options_.registry);
      });
      if (!image) return tl::unexpected(image.error());
      unread.name = image->name;
      framework_pin_ = image->pin;
    }
    Result<Base> base = options_.leaves_base_unread
                            ? ImageReference::parse(unread.name).map([&](const auto&) { return unread; })
                            : read_base(host_.tree(), target_, unread.name, show_progress);
    if (base) base->is_a_frameworks = is_a_frameworks;
    return base.map([](const Base& one) { return std::vector{one}; });
  }

  Result<Candidate> solve_on(const Base& base) {
    return prepare(base).and_then([&](const Solving& solving) {
      return solve(solving.resolver, solving.goal, nullptr, host_.workers()).map([&](Solved solved) {
        return Candidate{base, solving, std::move(solved)};
      });
    });
  }

  std::string plan_of(const Candidate& candidate) {
    host_.suppose(candidate.base.machine);
    return render_text(candidate.solving.plan(host_, candidate.solved, nullptr, given_.verbose));
  }

  Result<Outcome> fit_and_write(const Candidate& candidate) {
    const auto& [base, solving, solved] = candidate;
    if (!options_.apt_packages.empty() && base.package_manager == PackageManager::none) {
      return fail(base.name + " has no package manager; leave out --apt-packages, or choose another --base");
    }
    const Result<Fitting> fitting = fit_to_base({solving.resolver, solved, base, context_.folder(), options_.command,
                                                 options_.apt_packages, solving.goal.ignored},
                                                host_.workers());
    if (!fitting) return tl::unexpected(fitting.error());
    if (!fitting->errors.empty()) return refusal(base, *fitting);
    const std::string summary = plan_of(candidate) + summarize(base, *fitting);
    const std::string environment = environment_ != nullptr ? environment_->python.prefix : "/";
    return context_.write(recipe_for(candidate, *fitting), solving.lock(solved), {environment}, host_.workers())
        .map([&] { return Outcome{summary}; });
  }

  [[nodiscard]] Recipe recipe_for(const Candidate& candidate, const Fitting& fitting) const {
    const Base& base = candidate.base;
    std::vector comments{fmt::format("Written by `kilter dockerfile` for Python {} on {}.", base.python_version,
                                     summarize_machine(base.machine))};
    comments.insert(comments.end(), fitting.reasons.begin(), fitting.reasons.end());
    return {.comments = comments,
            .base = base.name,
            .interpreter = base.interpreter,
            .installs_in_place = base.is_a_frameworks,
            .base_has_library_path = base.image ? base.image->machine_on(target_).variables.contains("LD_LIBRARY_PATH")
                                                : !options_.base.empty(),
            .package_manager = base.package_manager,
            .system_packages = fitting.system_packages,
            .target = target_,
            .ignored = candidate.solving.goal.ignored,
            .questions = fitting.questions,
            .entry_point = options_.command};
  }

  [[nodiscard]] std::string summarize(const Base& base, const Fitting& fitting) const {
    std::string text = "Base: " + printable(base.name) + (base.image || options_.base.empty() ? "\n" : ", not read\n");
    for (const std::string& reason : fitting.reasons) text += "System package " + printable(reason) + '\n';
    std::vector<std::string> notes = fitting.notes;
    const Description& described = given_.machine.description;
    if (!(described.os + described.glibc).empty() && base.machine.glibc_version != target_.glibc_version) {
      notes.push_back("an image brings its own system, with glibc " + base.machine.glibc_version +
                      "; --base chooses another");
    }
    if (context_.has_ignore_file())
      notes.emplace_back("the .dockerignore that is there was kept; it must let .kilter-image* in");
    for (const std::string& note : notes) text += "note: " + printable(note) + '\n';

    const auto shown = [&](const std::string& path) {
      const std::string& here = target_.working_directory;
      return printable(shell_quote(is_within(path, here) ? normal_path(path_below(path, here)) : path));
    };
    const std::string& path = context_.dockerfile();
    return text + fmt::format("Wrote {}. Build it with: docker build {}{}\n", shown(path),
                              base_name(path) == "Dockerfile" ? "" : "-f " + shown(path) + " ",
                              shown(context_.folder()));
  }

  const DockerfileOptions& options_;
  SolveOptions given_;
  Host& host_;
  const BuildContext& context_;
  const Environment* environment_;
  const Machine target_;
  bool is_frozen_ = false;
  std::string framework_pin_;
};

Result<Outcome> run_dockerfile(DockerfileOptions& options, Host& host) {
  const SolveOptions& given = options.solving;
  const Machine own = host.machine();
  const BuildContext context(host.tree(), own, join_path(own.working_directory, options.output));
  SystemPackages chosen(host.tree(), {});
  const Result<void> ready = given.machine.apply(host)
                                 .and_then([&] { return options.force ? Result<void>() : context.check_vacant(); })
                                 .and_then([&] { return chosen.add(options.apt_packages); });
  if (!ready) return tl::unexpected(ready.error());
  options.apt_packages = chosen.names();
  if (host.machine().architecture != own.architecture) {
    return fail("the build runs this kilter, so write the Dockerfile on a machine that is " +
                host.machine().architecture);
  }
  const Result<const Environment*> environment = host.open_environment(given.environment.python);
  const bool needs_environment = given.python_version.empty() || !given.environment.python.empty() ||
                                 (given.wishes.requirements.empty() && given.wishes.files.empty());
  if (!environment && needs_environment) return tl::unexpected(environment.error());
  return Writer(options, host, context, environment.value_or(nullptr)).run();
}

}  // namespace

Command dockerfile_command() {
  const auto options = std::make_shared<DockerfileOptions>();
  Command command{
      .name = "dockerfile",
      .summary = "Write a Dockerfile for a lock, requirements or this environment, and the command after --",
      .examples = examples,
      .options =
          {
              value_option("--base", "IMAGE", "Start from this image, or from the `framework`'s own", options->base),
              flag_option("--no-check", "Take the base as it is, without reading it", options->leaves_base_unread),
              value_option("--registry", "HOST", "Take Python's or the framework's image from this mirror",
                           options->registry),
              list_option("--apt-packages", "NAMES", "Also install these system packages", options->apt_packages),
              value_option("-o,--output-file", "FILE", "The Dockerfile, whose folder is the build context",
                           options->output),
              flag_option("--force", "Replace it if it is there", options->force),
          },
      .run = [options](Host& host) { return run_dockerfile(*options, host); },
      .after_dashes = &options->command,
  };
  options->solving.add_to(command);
  std::erase_if(command.options, [](const Option& option) { return option.names == "--json"; });
  return command;
}

}  // namespace kilter
