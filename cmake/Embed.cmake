# Writes the files NAMES of the folder DATA as a table in the C++ source OUTPUT. Run with `cmake -P`.
set(rows "")
foreach(name IN LISTS NAMES)
  file(READ ${DATA}/${name} bytes HEX)
  file(SIZE ${DATA}/${name} size)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND rows "    {\"${name}\", {\"${bytes}\", ${size}}},\n")
endforeach()

file(WRITE ${OUTPUT} "#include \"support/embedded.h\"

static constexpr kilter::EmbeddedFile files[] = {
${rows}};

std::span<const kilter::EmbeddedFile> kilter::embedded_files() { return files; }
")
