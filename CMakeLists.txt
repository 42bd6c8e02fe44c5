cmake_minimum_required(VERSION 3.21)

# The public header is the one place that holds the version.
file(STRINGS include/tracepipe/tracepipe.h version REGEX "^#define TP_VERSION_(MAJOR|MINOR|PATCH) ")
list(TRANSFORM version REPLACE ".* " "")
list(JOIN version . version)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS include/tracepipe/tracepipe.h)

project(tracepipe VERSION ${version} LANGUAGES C
        DESCRIPTION "Records .NET and native programs and shows where time and memory go")

if(PROJECT_IS_TOP_LEVEL AND NOT EMSCRIPTEN)
  set(tool_by_default ON)
else()
  set(tool_by_default OFF)
endif()
option(TRACEPIPE_TOOL "Build the tracepipe program; the library alone needs only libc" ${tool_by_default})
option(TRACEPIPE_STATIC "Link the program with no shared library" OFF)
option(TRACEPIPE_TESTS "Build the C tests (needs cmocka)" OFF)
option(TRACEPIPE_FUZZ "Build the libFuzzer targets (needs Clang)" OFF)
option(TRACEPIPE_WERROR "Treat warnings in src/ as errors" OFF)
set(TRACEPIPE_SANITIZE "" CACHE STRING "The value of -fsanitize=, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/common.cmake)
if(TRACEPIPE_TOOL)
  include(cmake/tool.cmake)
endif()

# Each part adds its own targets, in the order of their file names.
file(GLOB parts CONFIGURE_DEPENDS cmake/parts/*.cmake)
foreach(part IN LISTS parts)
  include(${part})
endforeach()
