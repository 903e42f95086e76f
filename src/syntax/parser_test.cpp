#include "syntax/parser.h"

#include <gmock/gmock.h>

#include <random>
#include <utility>

#include "syntax/testing/dump.h"

namespace kilter::syntax {
namespace {

using testing::EndsWith;
using testing::StartsWith;
using namespace std::string_literals;
using Examples = std::initializer_list<std::pair<std::string, std::string>>;

std::string tree(const std::string& source) {
  const std::string eager = Dump::of(source, Bodies::parse);
  EXPECT_EQ(Dump::of(source, Bodies::defer), eager) << source;
  return eager;
}

void expect_trees(Examples examples) {
  for (const auto& [source, expected] : examples) EXPECT_EQ(tree(source), expected) << source;
}

void expect_values(Examples examples) {
  for (const auto& [source, expected] : examples) EXPECT_EQ(tree("x = " + source), "(assign " + expected + " x)");
}

std::string repeat(std::string_view piece, size_t count) {
  std::string text;
  while (count-- > 0) text += piece;
  return text;
}

TEST(Parser, ReadsNumbers) {
  expect_values({
      {"[0, 00, 1_000, 0xFf, 0o17, 0b11, 0x_1]", "(list 0 0 1000 255 15 3 1)"},
      {"[1., .5, 1e3, 01.5, 1_0.0, 1e999]", "(list real=1 real=0.5 real=1000 real=1.5 real=10 real=inf)"},
      {"[9223372036854775807, 9223372036854775808, 2j]", "(list 9223372036854775807 (opaque) (opaque))"},
      {"1if 0or 2else 1..real", "(conditional (or 0 2) 1 (attribute real=1 real))"},
  });
}

TEST(Parser, DecodesAndJoinsStrings) {
  expect_values({
      {R"('a' "b" r'\n' u'\x41\101\t\q')", R"('ab\nAA<09>\q')"},
      {R"('\xe9\u20ac\U0001f600')", "'<c3><a9><e2><82><ac><f0><9f><98><80>'"},
      {R"(b'\xe9\u1' Rb'\0')", R"(b'<e9>\u1\0')"},
      {"'''a\r\nb\\\r\nc\rd'''", "'a<0a>bc<0a>d'"},
      {R"(['\N{DASH}', '\ud800', t'{a}', f'\N{DASH}{a}'])", "(list (opaque) (opaque) (opaque) (opaque))"},
      {"'" + repeat("a", 16385) + "'", "(opaque)"},
      {"b'" + repeat("a", 257) + "'", "(opaque)"},
  });
}

TEST(Parser, ReadsFormatStrings) {
  expect_values({
      {"'a' f'{{{b!r:>{c}}}}' 'd'",
       "(format_string 'a{' (format_field:r b (format_string '>' (format_field c -))) '}d')"},
      {"f'{a = }{b:=5}'", "(format_string 'a = ' (format_field:r a -) (format_field b (format_string '=5')))"},
      {R"(f"{a["k"]}{f"{b}"}")",
       "(format_string (format_field (subscript a 'k') -) (format_field (format_string (format_field b -)) -))"},
      {"rf'\\{a # }'\n}'", "(format_string '\\' (format_field a -))"},
  });
}

TEST(Parser, TellsSoftKeywordsFromNames) {
  expect_trees({
      {"match (a):\n case [b, *c] | {1: b, **c} if d: pass\n case E.F | G(h=_) as i: pass",
       "(match a (match_case (tuple b c) d (block)) (match_case (tuple i) - (block)))"},
      {"match (a); match[a]: b", "(expression (call match a)) (annotated_assign (subscript match a) b -)"},
      {"type A[T: int = int, *U, **V] = T; type = lazy", "(type_alias A) (assign lazy type)"},
      {"lazy import a.b as c; lazy from ... import d",
       "(import:lazy (alias a.b c)) (import_from:lazy ... (alias d -))"},
  });
}

TEST(Parser, ReadsRecentSyntax) {
  expect_trees({
      {"try: pass\nexcept* A, B: pass", "(try:star (block) - - (handler (tuple A B) - (block)))"},
      {"[*a for a in b], {**a for a in b}",
       "(expression (tuple (list_comprehension (starred a) (for_clause a b)) "
       "(dict_comprehension (tuple - a) (for_clause a b))))"},
      {"def f[T](*a: *T): pass", "(function f (tuple) (parameters (parameter:* a (starred T) -)) - (block) (tuple T))"},
      {"with (a as b, c,): pass", "(with (block) (with_item a b) (with_item c -))"},
      {"with (a, b): pass", "(with (block) (with_item a -) (with_item b -))"},
      {"with (a, b) as c, (d): pass", "(with (block) (with_item (tuple a b) c) (with_item d -))"},
      {"with (a := b): pass", "(with (block) (with_item (named a b) -))"},
      {"class A:\n __größe = 1", "(class A (tuple) (tuple) (block (assign 1 __gr<c3><b6><c3><9f>e)) -)"},
  });
}

TEST(Parser, EndsASkippedBodyWhereItEnds) {
  for (const std::string statement :
       {"'''\ndef no(): \\''' '''", "x = [\n1,\n(2)]", "x = 1 + \\\n2", "x = '(#' # ['\n# \"\"\"\n\n  y = 1",
        R"(x = f"{a["}"]}{f"{'"'}":'>{w}}")", "x = f'''{\na # '''\n}'''", R"(x = 1 if"{"else r'\'{')",
        R"(x = f'\N{DASH}{{' rf'\{a}')", "def g():\n\f   yield\n  x = lambda: (yield)"}) {
    const std::string dump = tree("class A:\n def f():\n  " + statement + "\n after = 1\n");
    EXPECT_THAT(dump, StartsWith("(class A (tuple) (tuple) (block (function f (tuple) (parameters) - (block"));
    EXPECT_THAT(dump, EndsWith("-) (assign 1 after)) -)"));
  }
}

TEST(Parser, LeavesBodiesUnreadUntilAsked) {
  Parser parser;
  std::string source = "def f():\n  not Python $\nx = 1";
  const auto parsed = parser.parse_module(source, Bodies::defer);
  ASSERT_TRUE(parsed);
  EXPECT_EQ(parsed->block[0][4].deferred->parsed, nullptr);
  EXPECT_EQ(source, "def f():\n  not Python $\nx = 1");
}

TEST(Parser, ReadsFilesAsPeopleSaveThem) {
  const std::string source = "def f(a,\n  b):\n    if a: \\\n  return '''\n'''\n\n  # note\n    b\nf()";
  const std::string expected = tree(source + "\n");
  ASSERT_THAT(expected, StartsWith("(function"));
  for (const std::string& saved :
       {source, replace_all(source, "\n", "\r\n"), replace_all(source, "\n", "\r"), replace_all(source, "    ", "\t"),
        "\xef\xbb\xbf" + source, "\f\n" + source + " #"}) {
    EXPECT_EQ(tree(saved), expected);
  }
}

TEST(Parser, KeepsNoTextThatItCannotDecode) {
  expect_trees({
      {"#!python\n# -*- coding: latin-1 -*- \xe9\ndef \xe9(): return '\xc3\xa9', 'a'",
       "(function <c3><a9> (tuple) (parameters) - (block (return (tuple (opaque) 'a'))) -)"},
      {"# coding=UTF_8\nx = '\xc3\xa9', '\x93'", "(assign (tuple '<c3><a9>' (opaque)) x)"},
      {"# coding: shift_jis\nx = '\x95\\'", "2: a string was never closed (limit)"},
  });
}

TEST(Parser, SaysWhatIsWrongAndWhere) {
  const Examples examples = {
      {"x = 1\nprint 'a'", "2: 'print' needs parentheses in Python 3"},
      {"if a:\nb", "2: expected an indented block"},
      {"def f():\n", "1: expected an indented block"},
      {"a\n  b", "2: unexpected indentation"},
      {"if a:\n    b\n  c", "3: the indentation matches no enclosing block"},
      {"if a:\n\tb\n        c", "3: tabs and spaces are mixed inconsistently in the indentation"},
      {"f(a,\nimport b", "1: '(' was never closed"},
      {"f(a]", "1: expected ',' or ')', found ']'"},
      {"a)", "1: ')' closes nothing"},
      {"x = 'a\nb'", "1: a string was never closed"},
      {"x = '''a\n", "1: a triple-quoted string was never closed"},
      {"f'{a'", "1: a string was never closed"},
      {"f'a}'", "1: a single '}' is not allowed in an f-string"},
      {R"('C:\Users')", "1: invalid \\U escape in a string"},
      {"f() = 1", "1: cannot assign to a function call"},
      {"for a, 1 in b: pass", "1: cannot assign to a literal"},
      {"del a + b", "1: cannot delete an expression"},
      {"if a = 1: pass", "1: expected ':', found '='"},
      {"import", "1: expected a module's name, found the end of the line"},
      {"f(a=1, b)", "1: a positional argument follows a keyword argument"},
      {"def f(a=1, b): pass", "1: a parameter without a default follows one with a default"},
      {"try: pass\nx", "1: 'try' has no 'except' or 'finally'"},
      {"class A: return", "1: 'return' is outside a function"},
      {"for a in b:\n def f(): break", "2: 'break' is outside a loop"},
      {"x = 0777", "1: an integer cannot start with 0; use 0o"},
      {"x = “a”", "1: invalid character U+201C"},
      {"x = `a`", "1: invalid character '`'"},
      {"x = 1\n# \0\n"s, "2: the code contains a NUL byte"},
  };
  for (const auto& [source, expected] : examples) EXPECT_EQ(Dump::of(source, Bodies::parse), expected) << source;
}

TEST(Parser, GivesUpOnTreesTooDeepOrWide) {
  constexpr size_t many = 5000;
  EXPECT_THAT(tree(repeat("[", 200) + repeat("]", 200)), StartsWith("(expression"));
  EXPECT_THAT(tree("a" + repeat(" + b.c * d", 900)), StartsWith("(expression"));
  for (const std::string& source :
       {repeat("[", 201) + repeat("]", 201), "a" + repeat("+a", many), "a" + repeat(".a()", many),
        repeat("-", many) + "a", repeat("a**", many) + "a", repeat("lambda:", many) + "a",
        repeat("a if a else ", many) + "a", "if a: b\n" + repeat("elif a: b\n", many), repeat("f'{", many),
        repeat("(", 9) + "a" + repeat(repeat("+a", 500) + ")", 9), repeat("a,", Node::most_children + 1)}) {
    EXPECT_THAT(tree(source), EndsWith("(limit)")) << source.substr(0, 30);
  }
}

TEST(Parser, NotesTheNewestSyntax) {
  const std::initializer_list<std::pair<std::string, int>> examples = {
      {"with (a, b): f'''{a['k']}'''", 0},
      {"(a := 1)", 8},
      {"def f(a, /): pass", 8},
      {"with (a as b): pass", 9},
      {"def f():\n match (a,\n b): # c\n  case 1: pass", 10},
      {"def f():\n match = {a:\n  b}\n if (a and\n match ):\n  b\n if a and \\\n match :\n  b", 0},
      {"def f():\n    a\n    match a:\n        case 1: pass", 10},
      {"def f():\n    if a and \\\n    match :\n        a = [\n    match,\n        b]", 0},
      {"def f():\n    try: a\n    except *A: b", 11},
      {"def f():\n try: a\n except* A: b", 11},
      {"f'{a['k']}'; (a := 1)", 12},
      {"class A[T = int]: pass", 13},
      {"t''", 14},
      {"lazy import a", 15},
  };
  for (auto [source, minor_version] : examples) {
    for (const Bodies bodies : {Bodies::parse, Bodies::defer}) {
      EXPECT_EQ(Parser().parse_module(source, bodies).value().newest.minor_version, minor_version) << source;
    }
  }
}

TEST(Parser, NotesPostponedAnnotations) {
  std::string postponing = "from __future__ import division, annotations as _annotations";
  std::string other = "from future import annotations";
  EXPECT_TRUE(Parser().parse_module(postponing, Bodies::defer).value().postpones_annotations);
  EXPECT_FALSE(Parser().parse_module(other, Bodies::defer).value().postpones_annotations);
}

TEST(Parser, SkipsWhateverItCanParseAndSurvivesTheRest) {
  const std::vector<std::string_view> pieces =
      split("a|1|f|r|'|\"|'''|f'{a|}'|{|}|(|)|[|]|\\|\\N{|\n|\r|\n |\n  |\t| |#|:|,|=|!|.|*|if |def g():|\xe9", '|');
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  int valid = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string source = "def f():\n a";
    for (auto count = random() % 8; count > 0; --count) source += pieces[random() % pieces.size()];
    source += random() % 2 == 0 ? "\nb" : "";
    const std::string eager = Dump::of(source, Bodies::parse);
    const std::string deferred = Dump::of(source, Bodies::defer);
    if (!eager.starts_with('(')) continue;
    ++valid;
    ASSERT_EQ(deferred, eager) << source;
  }
  EXPECT_GT(valid, 500);
}

TEST(LineAt, CountsEveryKindOfLineEndAndGivesUtf8) {
  const std::string source = "\xef\xbb\xbfone\r\ntwo\r\t caf\xe9 \nfour\n";
  EXPECT_EQ(line_at(source, 0).text, "one");
  EXPECT_EQ(line_at(source, 16).number, 3U);
  EXPECT_EQ(line_at(source, 16).text, "café");
  EXPECT_EQ(line_at(source, 1000).text, "four");
}

}  // namespace
}  // namespace kilter::syntax
