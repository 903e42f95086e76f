#include "syntax/notebook.h"

#include <gmock/gmock.h>

#include "support/text.h"

namespace kilter::syntax {
namespace {

NotebookCode one_cell(std::string_view source) {
  const std::string escaped = replace_all(replace_all(source, "\\", "\\\\"), "\n", "\\n");
  return notebook_code(R"({"cells": [{"cell_type": "code", "source": ")" + escaped + "\"}]}").value();
}

TEST(Notebook, JoinsCodeCellsAndMapsTheirLines) {
  const auto code = notebook_code(
      "\xef\xbb\xbf"
      R"({"metadata": {"kernelspec": {"language": "python"}}, "cells": [
      {"cell_type": "code", "source": ["import a\r\n", "b"]},
      {"cell_type": "markdown", "source": "# Title"},
      {"cell_type": "code", "source": "  c\n  d"}]})");
  ASSERT_TRUE(code);
  EXPECT_EQ(code->source, "import a\nb\nc\nd\n");
  EXPECT_THAT(code->locate(2), testing::FieldsAre(1, 2));
  EXPECT_THAT(code->locate(3), testing::FieldsAre(3, 1));
}

TEST(Notebook, BlanksWhatOnlyIpythonReads) {
  EXPECT_EQ(one_cell("%timeit a\n!echo it's \\\n  (on\nb, c = !ls\nd = %env\ne.f??\n?g\nh").source,
            "\n\n\n\n\n\n\nh\n");
  EXPECT_EQ(one_cell("if a:\n  !ls\nb").source, "if a:\n  pass\nb\n");
  EXPECT_EQ(one_cell("pip install torch").source, "\n");
  EXPECT_THAT(one_cell("a\n!pip install b").commands, testing::ElementsAre("!pip install b"));
}

TEST(Notebook, KeepsACellMagicsBodyOnlyIfItIsPython) {
  EXPECT_EQ(one_cell("%%capture out\nimport a").source, "\nimport a\n");
  EXPECT_EQ(one_cell("\n%%bash\nimport a\nls").source, "\n\n\n\n");
}

TEST(Notebook, KeepsPythonThatLooksLikeAMagic) {
  for (const std::string source : {"a = (b\n  % c\n  != d)", "a = b \\\n% c", "a = '''\n!b\nc?\n'''", "a # why?",
                                   "a = '= !b'", "time = 1", "a = (1,", "a \\", ""}) {
    EXPECT_EQ(one_cell(source).source, source + "\n");
  }
}

TEST(Notebook, SaysWhyItCannotBeRead) {
  const auto message = [](std::string_view json) { return notebook_code(json).error().message; };
  EXPECT_EQ(message("import a"), "not a Jupyter notebook: it is not valid JSON");
  EXPECT_EQ(message("[1]"), "not a Jupyter notebook: it has no list of cells");
  EXPECT_EQ(message(R"({"cells": [], "metadata": {"language_info": {"name": "R"}}})"),
            "the notebook's language is R, not Python");
  EXPECT_EQ(message(R"({"cells": [3, {"cell_type": "code", "source": [1]}]})"),
            "cell 2 of the notebook has no source text");
}

}  // namespace
}  // namespace kilter::syntax
