#include "report/outline.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "findings/codes.h"
#include "machine/description.h"
#include "support/text.h"

namespace kilter {
namespace {

// Without --verbose, a list of more than `longest_list` items shows only its first `folded_list`.
constexpr size_t longest_list = 5;
constexpr size_t folded_list = 3;
// A chain keeps both ends: the user's line, and the place of the failure.
constexpr size_t chain_head = 3;
constexpr size_t chain_tail = 4;
constexpr size_t longest_source_line = 120;
constexpr size_t widest_aligned_label = 56;

std::string counted(size_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

struct Row {
  std::string label;
  std::string text;
};

std::vector<std::string> align(std::span<const Row> rows) {
  size_t width = 0;
  for (const Row& row : rows) {
    const size_t label_width = character_count(row.label);
    if (label_width <= widest_aligned_label) width = std::max(width, label_width);
  }
  std::vector<std::string> lines;
  for (const Row& row : rows) {
    const size_t padding = width - std::min(width, character_count(row.label)) + 2;
    lines.push_back(row.text.empty() ? row.label : row.label + std::string(padding, ' ') + row.text);
  }
  return lines;
}

Section heading_of(const Finding& finding, std::string title) {
  Tone tone = Tone::neutral;
  if (finding.severity == Severity::error) tone = Tone::error;
  if (finding.severity == Severity::warning) tone = Tone::warning;
  return {tone, fmt::format("{}[{}]", name_of(finding.severity), name_of(finding.code)), std::move(title)};
}

std::string summarize(const Report& report, std::chrono::milliseconds elapsed) {
  const auto count = [&](Severity severity) {
    return static_cast<size_t>(std::ranges::count(report.findings, severity, &Finding::severity));
  };
  const size_t errors = count(Severity::error);
  const auto undecided = std::ranges::count(report.answers, Verdict::undecided, &Answer::verdict);

  std::string tally = errors == 0 ? "No errors" : counted(errors, "error", "errors");
  if (const size_t warnings = count(Severity::warning)) tally += ", " + counted(warnings, "warning", "warnings");
  if (const size_t notes = count(Severity::note)) tally += ", " + counted(notes, "note", "notes");
  if (undecided > 0) tally += fmt::format(", {} undecided", undecided);
  if (report.silenced > 0) tally += fmt::format(", {} silenced", report.silenced);
  return fmt::format("{}. Followed {} and {} in {} ms.", tally, counted(report.modules_followed, "module", "modules"),
                     counted(report.libraries_followed, "library", "libraries"), elapsed.count());
}

Section describe_trial(const Trial& trial) {
  std::string title = trial.works ? "works" : "fails";
  if (trial.differs()) title += trial.works ? ", though an error was predicted" : ", which was not predicted";
  if (!trial.differs() && trial.predicted != Verdict::undecided) title += ", as predicted";
  const std::string devices = trial.devices.empty() ? "no device" : printable(join(trial.devices, ", "));
  return {trial.works ? Tone::neutral : Tone::error,
          trial.module,
          std::move(title),
          {fmt::format("computed on {}, in {:.1f} s", devices, std::chrono::duration<double>(trial.elapsed).count())}};
}

class Outliner {
 public:
  Outliner(const Presentation& presentation, Audience audience)
      : presentation_(presentation),
        audience_(audience),
        display_(presentation.environment, presentation.machine, audience) {}

  Outline outline(const Report& report) && {
    for (const Trial& trial : presentation_.trials) sections_.push_back(describe_trial(trial));
    add_findings(report.findings);
    add_undecided(report.answers);
    if (presentation_.list_files) add_files(report.answers);
    return {subject(), std::move(sections_), summarize(report, presentation_.elapsed)};
  }

 private:
  size_t shown_of(size_t count) const { return presentation_.verbose || count <= longest_list ? count : folded_list; }

  std::string source_line(std::string_view source) const {
    std::string line = display_.prose(trim(source));
    return presentation_.verbose ? line : abbreviate(std::move(line), longest_source_line);
  }

  std::string subject() const {
    const Environment& environment = presentation_.environment;
    const Machine& machine = presentation_.machine;
    std::string place = audience_ == Audience::user ? " in " + printable(presentation_.image) : " in an image";
    if (presentation_.image.empty()) place.clear();
    return fmt::format("{} (Python {}, {}, from {}){} on {} machine ({})", display_.path(environment.python.prefix),
                       python_version(environment.python),
                       counted(environment.distributions.size(), "package", "packages"),
                       display_.prose(environment.chosen_by), place, machine.described.any() ? "the described" : "this",
                       printable(summarize_machine(machine)));
  }

  std::vector<Row> chain_rows(std::span<const Step> chain) const {
    std::vector<Row> rows;
    for (const Step& step : chain) {
      const std::string file = display_.path(step.file);
      rows.push_back(step.line == 0 ? Row{file, display_.prose(step.text)}
                                    : Row{fmt::format("{}:{}", file, step.line), source_line(step.text)});
    }
    if (!presentation_.verbose && rows.size() > chain_head + 1 + chain_tail) {
      rows[chain_head] = {"...", fmt::format("{} more steps", rows.size() - chain_head - chain_tail)};
      rows.erase(rows.begin() + chain_head + 1, rows.end() - chain_tail);
    }
    return rows;
  }

  std::string list_questions(std::span<const std::string> questions) const {
    std::vector<std::string> items;
    for (const std::string& question : questions.first(shown_of(questions.size()))) {
      items.push_back(source_line(question));
    }
    if (items.size() < questions.size()) items.push_back(fmt::format("and {} more", questions.size() - items.size()));
    return join(items, ", ");
  }

  Section describe(const Finding& finding) const {
    std::vector<Row> rows = chain_rows(finding.chain);
    for (const Evidence& evidence : finding.evidence) {
      rows.push_back({display_.prose(evidence.label), display_.prose(evidence.text)});
    }
    Section section = heading_of(finding, display_.prose(finding.title));
    section.lines = align(rows);
    if (!finding.chain.empty()) section.start = finding.chain.front();
    if (finding.affects.size() > 1) {
      section.lines.push_back("also affects: " + list_questions(std::span(finding.affects).subspan(1)));
    }
    for (const Advice& advice : finding.advice) {
      // A command ends its line, with nothing after it, so that it is easy to copy.
      const std::string command = display_.verbatim(advice.command);
      const char* label = &advice == &finding.advice.front() ? "fix: " : " or: ";
      section.lines.push_back(label + (advice.text.empty() ? command : display_.prose(advice.text)));
      if (!advice.text.empty() && !command.empty()) section.lines.push_back("     " + command);
    }
    return section;
  }

  void add_findings(std::span<const Finding> findings) {
    struct Tally {
      size_t total = 0;
      size_t seen = 0;
    };
    std::map<std::pair<Severity, Code>, Tally> tallies;
    for (const Finding& finding : findings) ++tallies[{finding.severity, finding.code}].total;

    for (const Finding& finding : findings) {
      auto& [total, seen] = tallies[{finding.severity, finding.code}];
      const size_t shown = finding.severity == Severity::error ? total : shown_of(total);
      if (seen < shown) sections_.push_back(describe(finding));
      if (seen == shown) sections_.push_back(heading_of(finding, hidden_note(total - shown)));
      ++seen;
    }
  }

  void add_undecided(std::span<const Answer> answers) {
    const auto total = static_cast<size_t>(std::ranges::count(answers, Verdict::undecided, &Answer::verdict));
    size_t shown = 0;
    for (const Answer& answer : answers) {
      if (answer.verdict != Verdict::undecided || shown == shown_of(total)) continue;
      ++shown;
      sections_.push_back({Tone::warning, "undecided", source_line(answer.question), reasons_of(answer)});
    }
    if (shown < total) sections_.push_back({Tone::warning, "undecided", hidden_note(total - shown)});
  }

  std::vector<std::string> reasons_of(const Answer& answer) const {
    const std::span<const std::string> reasons = answer.undecided_because;
    std::vector<std::string> lines;
    for (const std::string& reason : reasons.first(shown_of(reasons.size()))) lines.push_back(display_.prose(reason));
    if (lines.size() < reasons.size()) lines.push_back(hidden_note(reasons.size() - lines.size()));
    return lines;
  }

  void add_files(std::span<const Answer> answers) {
    for (const Answer& answer : answers) {
      Section section{Tone::neutral, "files", source_line(answer.question)};
      for (const std::string& file : answer.module_files) section.lines.push_back(display_.verbatim(file));
      for (const std::string& file : answer.library_files) section.lines.push_back(display_.verbatim(file));
      sections_.push_back(std::move(section));
    }
  }

  const Presentation& presentation_;
  Audience audience_;
  Display display_;
  std::vector<Section> sections_;
};

}  // namespace

Outline outline_report(const Report& report, const Presentation& presentation, Audience audience) {
  return Outliner(presentation, audience).outline(report);
}

}  // namespace kilter
