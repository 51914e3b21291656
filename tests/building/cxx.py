"""C++ for the tiny project, to try a pinned toolchain's runtime."""

THROWER = """
#include <regex>
#include <sstream>
#include <stdexcept>
extern "C" void tiny_throw(const char *text) {
    std::ostringstream message;
    message << std::regex_replace(text, std::regex("o+"), "0") << ' ' << 1.5;
    throw std::runtime_error(message.str());
}
void tiny_print(std::ostream &out) { out << 2.5; }
"""
CATCHER = """
#include <iostream>
#include <regex>
extern "C" void tiny_throw(const char *);
int main() {
    for (int i = 0; i < 5; i++) try { tiny_throw("boom"); } catch (const std::exception &error) {
        std::cout << std::regex_replace(error.what(), std::regex("b"), "B") << ' ' << i << '\\n';
    }
    EXTRA
}
"""


def add_cxx(project):
    """Adds a program, `catch`, that catches what the library throws, and lends it a stream."""
    project.write("upstream/throw.cpp", THROWER)
    project.write(
        "upstream/catch.cpp",
        CATCHER.replace("EXTRA", "void tiny_print(std::ostream &); tiny_print(std::cout);"),
    )
    project.append(
        "upstream/CMakeLists.txt",
        "enable_language(CXX)\ntarget_sources(tiny PRIVATE throw.cpp)\n"
        "add_executable(catch catch.cpp)\ntarget_link_libraries(catch tiny)\ninstall(TARGETS catch)\n",
    )
    project.replace("forkship.yaml", "[tiny-cli]", "[tiny-cli, catch]")
