#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/result.h"

namespace kilter::syntax {

struct CellLine {
  uint32_t cell = 0;  // from 1, counting cells of every type
  uint32_t line = 0;  // from 1
};

/// A Jupyter notebook's code cells as one Python file. What only IPython understands is blanked, line for line.
struct NotebookCode {
  std::string source;
  /// The magics and shell commands that were blanked, such as `!pip install torch`, in order.
  std::vector<std::string> commands;
  /// Where each line of `source` comes from.
  std::vector<CellLine> lines;

  /// `number` counts from 1, as in `SourceLine`.
  [[nodiscard]] CellLine locate(uint32_t number) const;
};

/// `json` is the text of an `.ipynb` file. An error's message reads well after the file's name and a colon.
Result<NotebookCode> notebook_code(std::string_view json);

}  // namespace kilter::syntax
