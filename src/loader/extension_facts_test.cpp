#include "loader/extension_facts.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "elf/testing.h"
#include "files/host_tree.h"

namespace kilter {
namespace {

constexpr std::string_view import_array_1 =
    R"("numpy.core._multiarray_umath", "_ARRAY_API is not PyCapsule object", "numpy.core.multiarray failed to import",)";
constexpr std::string_view import_array_2 =
    R"("numpy._core._multiarray_umath", "against NumPy C-API version 0x%x (NumPy 1.23) but",)";
constexpr std::string_view cython = R"("cython_runtime", "__test__", "__main__",)";

class ExtensionTest : public testing::Test {
 protected:
  /// A module with these string literals, that calls what NumPy's and Cython's code does.
  std::string extension(std::initializer_list<std::string_view> literals, const std::string& name = {}) {
    std::string source = "const char* strings[] = {";
    for (const std::string_view literal : literals) source += literal;
    const std::string file = name.empty() ? std::to_string(++count_) + "/module.so" : name;
    folder.library(file, source + "}; int init_numpy() { PyTraceBack_Here(); PyErr_Print(); PyCapsule_Type(); }");
    return folder.at(file);
  }

  NumpyBuild build_of(const std::string& path) { return extension_facts(cache, path).numpy_build; }

  BuildFolder folder;
  HostTree tree;
  Machine machine;
  Workers workers{0};
  LibraryCache cache{tree, machine, workers};

 private:
  int count_ = 0;
};

TEST_F(ExtensionTest, TellsNumpyBuildsApart) {
  EXPECT_EQ(build_of(extension({import_array_1})), NumpyBuild::c_api_1);
  EXPECT_EQ(build_of(extension({cython, R"("numpy.core.multiarray failed to import", "flatiter")"})),
            NumpyBuild::cython_1);
  const std::string both = extension({import_array_1, import_array_2});
  EXPECT_EQ(build_of(both), NumpyBuild::numpy_2);
  EXPECT_EQ(extension_facts(cache, both).oldest_numpy, "1.23");
}

TEST_F(ExtensionTest, LazyUseOfNumpyIsNoBuild) {
  EXPECT_EQ(build_of(extension({R"("numpy.core.multiarray", "_ARRAY_API")"})), NumpyBuild::none);
  EXPECT_EQ(build_of(folder.at("absent.so")), NumpyBuild::none);
}

TEST_F(ExtensionTest, FollowsAnInitialiserIntoAHelperLibrary) {
  extension({import_array_1}, "libhelper.so");
  folder.library("module.so", "int start() { init_numpy(); }", "libhelper.so");
  EXPECT_EQ(build_of(folder.at("module.so")), NumpyBuild::c_api_1);
}

TEST_F(ExtensionTest, ReadsTheStringsOfCython) {
  const std::string path = extension({cython, R"("scipy.linalg.blas", "1.5", "see a.b", "solve", "_tools")"});
  EXPECT_THAT(extension_facts(cache, path).dotted_names, testing::ElementsAre("._tools", "scipy.linalg.blas"));
  EXPECT_TRUE(extension_has_string(cache, path, "solve"));
  EXPECT_FALSE(extension_has_string(cache, path, "blas"));
  EXPECT_TRUE(extension_lacks_name(cache, path, "invert"));
  EXPECT_FALSE(extension_lacks_name(cache, path, "solve"));
  EXPECT_FALSE(extension_lacks_name(cache, path, "__spec__"));
}

TEST_F(ExtensionTest, CannotRuleOutANameWithoutEveryString) {
  for (const std::string& path : {extension({R"("__test__", "__main__")"}), extension({R"("cython_runtime")"}),
                                  extension({cython, R"("from-import-* object has no __dict__ and no __all__")"}),
                                  extension({cython, R"("package.module.__getattr__")"})}) {
    EXPECT_FALSE(extension_lacks_name(cache, path, "invert")) << path;
  }
}

}  // namespace
}  // namespace kilter
