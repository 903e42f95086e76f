#include "cli/progress.h"

#include <unistd.h>

#include <cstdio>

#include "report/display.h"

namespace kilter {

void tell(const std::string& text) { std::fputs(text.c_str(), stderr); }

void show_progress(const std::string& line) { tell(printable(line) + '\n'); }

void show_progress_on_terminal(const std::string& line) {
  if (isatty(STDERR_FILENO) == 1) show_progress(line);
}

}  // namespace kilter
