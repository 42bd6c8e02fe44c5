# Finds the libraries of the tracepipe program on Linux, as the target tracepipe_libraries.

find_package(PkgConfig REQUIRED)
set(tool_packages zlib minizip libzstd libwebsockets libelf libdw libxxhash jansson libcrypto libuv)
pkg_check_modules(TOOL_LIBS QUIET ${tool_packages})
if(NOT TOOL_LIBS_FOUND)
  list(JOIN tool_packages ", " tool_packages)
  message(FATAL_ERROR "The tracepipe program needs the development files of ${tool_packages}. "
                      "Run ./dev build to install them, or pass -DTRACEPIPE_TOOL=OFF for the library alone.")
endif()

target_include_directories(tracepipe_libraries SYSTEM INTERFACE ${TOOL_LIBS_INCLUDE_DIRS})
if(TRACEPIPE_STATIC)
  find_library(TOOL_UV_ARCHIVE NAMES libuv.a libuv_a.a HINTS ${TOOL_LIBS_STATIC_LIBRARY_DIRS} REQUIRED)
  list(TRANSFORM TOOL_LIBS_STATIC_LDFLAGS REPLACE "^-luv$" ${TOOL_UV_ARCHIVE})
  target_link_libraries(tracepipe_libraries INTERFACE -static ${TOOL_LIBS_STATIC_LDFLAGS} ssl crypto cap lzma bz2 z)
else()
  target_link_libraries(tracepipe_libraries INTERFACE ${TOOL_LIBS_LDFLAGS})
endif()
# The C++ runtime is there only for __cxa_demangle; taking it from the archive spares each run its loading.
target_link_libraries(tracepipe_libraries INTERFACE -l:libstdc++.a m Threads::Threads)
