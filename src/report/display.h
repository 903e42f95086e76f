#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "environment/environment.h"
#include "machine/machine.h"

namespace kilter {

/// `text` as one line that is safe on a terminal. Control characters, those that reorder text and bytes that are not
/// UTF-8 are spelt as escapes, since a package chooses its own file names and messages.
std::string printable(std::string_view text);

/// The number of characters in valid UTF-8.
size_t character_count(std::string_view text);

/// Valid UTF-8, cut to at most `limit` characters of which the last three are dots.
std::string abbreviate(std::string text, size_t limit);

/// What stands for the rest of a list.
std::string hidden_note(size_t count);

/// Such as "3.11.7", or "3.13t" for a free-threaded build of an unknown patch level.
std::string python_version(const PythonInstallation& python);

enum class Audience : uint8_t { user, anyone };

/// Turns text that comes from the environment into text to show.
class Display {
 public:
  /// For `Audience::anyone`, the home directory becomes `~` and the user's name `USER`.
  Display(const Environment& environment, const Machine& machine, Audience audience);

  /// Relative to the site folder or the working directory, if it lies in one.
  std::string path(std::string_view path) const;
  /// With the paths in it shortened. Those under the working directory start with `./`, to tell them from packages.
  std::string prose(std::string_view text) const;
  /// With its paths whole, as a command needs them.
  std::string verbatim(std::string_view text) const;

 private:
  // Only the environment's own site folder is cut off: where two copies compete, the other's place is the news.
  // Code that resolves links names it in a second way.
  std::string site_folder_;
  std::string real_site_folder_;
  std::string working_directory_;
  // Empty unless they are to be hidden.
  std::string home_;
  std::string user_;
};

}  // namespace kilter
