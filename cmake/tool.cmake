# The tracepipe program: `tracepipe_core` holds everything but the command line.

find_package(PkgConfig REQUIRED)
set(tool_packages zlib minizip libzstd libwebsockets libelf libdw libxxhash jansson libcrypto libuv)
pkg_check_modules(TOOL_LIBS QUIET ${tool_packages})
if(NOT TOOL_LIBS_FOUND)
  list(JOIN tool_packages ", " tool_packages)
  message(FATAL_ERROR "The tracepipe program needs the development files of ${tool_packages}. "
                      "Run ./dev build to install them, or pass -DTRACEPIPE_TOOL=OFF for the library alone.")
endif()

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS
     ${PROJECT_SOURCE_DIR}/src/common/*.c ${PROJECT_SOURCE_DIR}/src/tool/*.c)
list(FILTER core_sources EXCLUDE REGEX "/src/tool/cli/")
# A file whose name starts with that of a system is built for that system alone.
list(FILTER core_sources EXCLUDE REGEX "/windows_[^/]*$")
add_library(tracepipe_core STATIC ${core_sources})
tracepipe_source_target(tracepipe_core)
target_include_directories(tracepipe_core SYSTEM PUBLIC ${TOOL_LIBS_INCLUDE_DIRS})
target_link_options(tracepipe_core INTERFACE LINKER:--gc-sections)
if(TRACEPIPE_STATIC)
  target_link_libraries(tracepipe_core PUBLIC -static ${TOOL_LIBS_STATIC_LDFLAGS} ssl crypto cap lzma bz2 z)
else()
  target_link_libraries(tracepipe_core PUBLIC ${TOOL_LIBS_LDFLAGS})
endif()
# The C++ runtime is there only for __cxa_demangle; taking it from the archive spares each run its loading.
target_link_libraries(tracepipe_core PUBLIC -l:libstdc++.a m Threads::Threads)

# Lists the files of a folder under src/tool/cli, so that a new verb, view or format is one new file.
function(tracepipe_register folder)
  file(GLOB entries CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/tool/cli/${folder}/*.c)
  list(TRANSFORM entries REPLACE ".*/(.*)\\.c$" "ENTRY(\\1)\n")
  string(JOIN "" entries ${entries})
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${folder}.inc CONTENT "${entries}")
endfunction()
tracepipe_register(commands)
tracepipe_register(views)
tracepipe_register(formats)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/tool/cli/*.c)
add_executable(tracepipe ${cli_sources})
tracepipe_source_target(tracepipe)
target_include_directories(tracepipe PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_compile_definitions(tracepipe PRIVATE TP_TOOL_VERSION="${PROJECT_VERSION}")
target_link_libraries(tracepipe PRIVATE tracepipe_core)
install(TARGETS tracepipe)
