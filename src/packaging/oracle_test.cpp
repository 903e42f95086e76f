// Compares versions, specifiers, markers and requirements with the `packaging` library, on seeded random text.

#include <gtest/gtest.h>

#include <random>

#include "files/testing.h"
#include "packaging/requirement.h"

namespace kilter {
namespace {

class Oracle : public testing::Test {
 public:
  std::string pick(std::initializer_list<const char*> choices) { return choices.begin()[random_() % choices.size()]; }

  /// One of each list, in order.
  std::string sequence(std::initializer_list<std::initializer_list<const char*>> lists) {
    std::string text;
    for (const auto& choices : lists) text += pick(choices);
    return text;
  }

  std::string version() {
    return sequence({{"", "", "", "", "", "", "1!"},
                     {"1", "1.0", "1.0", "1.0.0", "1.1", "1.10", "2"},
                     {"", "", "", "a1", "rc1", "rc2"},
                     {"", "", "", ".post0", ".post1"},
                     {"", "", "", ".dev0", ".dev1"},
                     {"", "", "", "+cpu", "+9", "+10.a", "+cpu.1"}});
  }

  std::string marker(int depth) {
    if (depth > 0 && random_() % 3 != 0) {
      const std::string left = marker(depth - 1) + pick({" and ", " or "});
      return random_() % 2 == 0 ? left + marker(depth - 1) : left + "(" + marker(depth - 1) + ")";
    }
    switch (random_() % 4) {
      case 0:
        return sequence({{"python_version", "python_full_version"},
                         {"<", " <= ", "==", "!=", ">=", " > ", "~="},
                         {"'3.9'", "\"3.10\"", "'3.10.4'"}});
      case 1:
        return sequence(
            {{"sys_platform", "os.name"}, {"==", " != ", " in ", " not  in "}, {"'linux'", "'posix nt'", "''"}});
      case 2: return sequence({{"'3.9'", "'3.10'"}, {"<", ">=", " in "}, {"python_version"}});
      default: return sequence({{"extra"}, {"==", "!="}, {"'And_Cuda'", "'tpu'"}});
    }
  }

  /// `model` and the Python `expression` get the fields `a` and `b` of each case, and say "invalid" for bad input.
  template <typename Generate, typename Model>
  void compare(const std::string& expression, Generate generate, Model model) {
    std::vector<std::string> cases(4000);
    for (std::string& line : cases) line = generate();
    const std::string script =
        "import sys\n"
        "from packaging.markers import Marker\nfrom packaging.requirements import Requirement\n"
        "from packaging.specifiers import SpecifierSet\nfrom packaging.utils import canonicalize_name\n"
        "from packaging.version import Version\n"
        "for line in sys.stdin.read().split('\\n'):\n"
        "  a, _, b = line.partition('|')\n"
        "  try: print(" +
        expression +
        ")\n"
        "  except ValueError: print('invalid')\n";
    const TemporaryFolder folder;
    const CommandResult real =
        run_command("python3 -c " + shell_quote(script) + " <" + folder.write("cases", join(cases, "\n")));
    ASSERT_EQ(real.status, 0) << real.output;
    const std::vector<std::string_view> answers = split(real.output, '\n');
    for (size_t i = 0; i < cases.size(); ++i) {
      ASSERT_EQ(model(before(cases[i], '|'), after_last(cases[i], '|')), answers.at(i)) << cases[i];
    }
  }

 private:
  std::mt19937 random_{440};  // NOLINT(bugprone-random-generator-seed): the cases must be the same in every run
};

std::string truth(bool value) { return value ? "True" : "False"; }

TEST_F(Oracle, SpellsVersions) {
  const auto generate = [&] {
    return sequence({{"", "", " v", "V", "0!", "2!"},
                     {"1", "01.002", "1.2.3", "1.2.3", "1.", ""},
                     {"", "", "-", "_", "."},
                     {"", "a", "ALPHA1", "beta-2", "c.3", "pre", "preview_4", "rc", "x"},
                     {"", "", "-1", "post", ".rev2", "-r-3", "."},
                     {"", "", "dev", "-DEV.5"},
                     {"", "", "", "+Cu_121", "+007-a", "+", "+a..b", " "}});
  };
  compare("Version(a)", generate, [](std::string_view a, std::string_view) {
    const std::optional<Version> parsed = Version::parse(a);
    return parsed ? parsed->text() : "invalid";
  });
}

TEST_F(Oracle, OrdersVersions) {
  compare(
      "Version(a) < Version(b), Version(a) == Version(b)", [&] { return version() + "|" + version(); },
      [](std::string_view a, std::string_view b) {
        return truth(Version::parse(a) < Version::parse(b)) + " " + truth(Version::parse(a) == Version::parse(b));
      });
}

TEST_F(Oracle, MatchesSpecifiers) {
  const auto generate = [&] {
    const std::string clause = pick({"==", "!=", "<", "<", "<=", ">", ">", ">= ", "~=", "==="}) + version();
    return clause + pick({"", "", "", "", ".*", ", <2", ","}) + "|" + version();
  };
  compare("SpecifierSet(a).contains(b, prereleases=True)", generate, [](std::string_view a, std::string_view b) {
    const std::optional<SpecifierSet> set = SpecifierSet::parse(a);
    return set ? truth(set->contains(Version::parse(b).value())) : "invalid";
  });
}

TEST_F(Oracle, EvaluatesMarkers) {
  const MarkerValues values{
      {"python_version", "3.10"}, {"python_full_version", "3.10.4"}, {"sys_platform", "linux"}, {"os_name", "posix"}};
  compare(
      "Marker(a).evaluate(dict(python_version='3.10', python_full_version='3.10.4', extra=b))",
      [&] { return marker(3) + pick({"", "", "", "", "", "", "", " and", ")"}) + "|" + pick({"", "and.cuda"}); },
      [&](std::string_view a, std::string_view b) {
        const std::optional<Marker> parsed = Marker::parse(a);
        return parsed ? truth(parsed->evaluate(values, b).value()) : "invalid";
      });
}

TEST_F(Oracle, ParsesRequirements) {
  const auto generate = [&] {
    return sequence({{"jax", " Py_Yaml.x", "a-", "7z", "torch "},
                     {"", "", "[]", "[a]", " [ a , b ]", "[a,]", "[a"},
                     {"", ">=1", " (>=1, <2)", "== 2.*", "=1", "(>=1", " @ file:///a;b", "@", " 1.0"},
                     {"", "", ";os_name=='a'", " ; extra == 'x'", ";", " ; nothing == 'x'"}});
  };
  compare(
      "canonicalize_name((r := Requirement(a)).name), len(r.extras), len(r.specifier), r.url or '', r.marker is not "
      "None",
      generate, [](std::string_view a, std::string_view) -> std::string {
        const Result<Requirement> parsed = Requirement::parse(a);
        if (!parsed) return "invalid";
        return join(std::vector{parsed->name, std::to_string(parsed->extras.size()),
                                std::to_string(parsed->specifiers.clauses.size()), parsed->url,
                                truth(parsed->marker.has_value())},
                    " ");
      });
}

}  // namespace
}  // namespace kilter
