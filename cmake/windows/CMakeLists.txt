# Builds the tool's libraries for Windows, from Debian's source packages unpacked in SOURCES.
# scripts/needs/windows runs this. Each library has only the features that the tool uses.
cmake_minimum_required(VERSION 3.21)
project(tracepipe_windows_libraries C)
include(ExternalProject)

set(flags "-O2 -w -ffile-prefix-map=${SOURCES}/=")
set(CMAKE_C_FLAGS ${flags})

# source_of(PACKAGE) sets the variable PACKAGE to its folder, and keeps its version and licence.
macro(source_of package)
  file(GLOB ${package} LIST_DIRECTORIES true ${SOURCES}/${package}-*)
  file(STRINGS ${${package}}/debian/changelog version LIMIT_COUNT 1)
  string(REGEX REPLACE ".*\\((.*)\\).*" "\\1\n" version "${version}")
  file(WRITE ${CMAKE_INSTALL_PREFIX}/versions/${package} ${version})
  install(FILES ${${package}}/debian/copyright DESTINATION usr/share/doc/${package})
endmacro()

# For a library whose own CMake project is needed.
function(build_project package)
  source_of(${package})
  list(TRANSFORM ARGN PREPEND -D)
  ExternalProject_Add(${package} SOURCE_DIR ${${package}} LOG_CONFIGURE ON LOG_INSTALL ON LOG_OUTPUT_ON_FAILURE ON
                      CMAKE_ARGS -DCMAKE_TOOLCHAIN_FILE=${CMAKE_TOOLCHAIN_FILE} -DCMAKE_BUILD_TYPE=None
                                 -DCMAKE_INSTALL_PREFIX=${CMAKE_INSTALL_PREFIX} -DCMAKE_C_FLAGS=${flags} ${ARGN})
endfunction()

build_project(jansson JANSSON_BUILD_DOCS=OFF JANSSON_EXAMPLES=OFF JANSSON_WITHOUT_TESTS=ON)
build_project(pcre2 PCRE2_BUILD_PCRE2GREP=OFF PCRE2_BUILD_TESTS=OFF PCRE2_SUPPORT_UNICODE=OFF
              PCRE2_SUPPORT_LIBZ=OFF PCRE2_STATIC_RUNTIME=ON)
file(WRITE ${CMAKE_INSTALL_PREFIX}/include/regex.h "#include <pcre2posix.h>\n")

source_of(libuv1)
file(GLOB uv_sources ${libuv1}/src/*.c ${libuv1}/src/win/*.c)
add_library(uv STATIC ${uv_sources})
target_include_directories(uv PRIVATE ${libuv1}/include ${libuv1}/src)
target_compile_definitions(uv PRIVATE WIN32_LEAN_AND_MEAN _WIN32_WINNT=0x0602)
install(DIRECTORY ${libuv1}/include/ TYPE INCLUDE)

build_project(libwebsockets LWS_WITH_SSL=OFF LWS_WITH_SHARED=OFF LWS_WITHOUT_TESTAPPS=ON LWS_WITH_HTTP2=OFF
              LWS_UNIX_SOCK=OFF LWS_WITH_SYS_SMD=OFF LWS_WITH_LEJP=OFF LWS_WITH_LEJP_CONF=OFF LWS_WITH_DIR=OFF
              LWS_IPV6=ON DISABLE_WERROR=ON LWS_WITH_EVLIB_PLUGINS=OFF LWS_WITH_LIBUV=ON
              LWS_LIBUV_INCLUDE_DIRS=${libuv1}/include LWS_LIBUV_LIBRARIES=${PROJECT_BINARY_DIR}/libuv.a)
add_dependencies(libwebsockets uv)

source_of(libzstd)
file(GLOB zstd_sources ${libzstd}/lib/common/*.c ${libzstd}/lib/compress/*.c ${libzstd}/lib/decompress/*.c)
add_library(zstd STATIC ${zstd_sources})
target_compile_definitions(zstd PRIVATE ZSTD_DISABLE_ASM ZSTD_TRACE=0)
# These serve only the slow levels, and fully optimised they take longer to build than all the rest.
set_source_files_properties(${libzstd}/lib/compress/zstd_lazy.c ${libzstd}/lib/compress/zstd_opt.c
                            PROPERTIES COMPILE_DEFINITIONS ZSTD_NO_INLINE COMPILE_OPTIONS -O1)
install(FILES ${libzstd}/lib/zstd.h ${libzstd}/lib/zstd_errors.h TYPE INCLUDE)

source_of(minizip)
add_library(minizip STATIC ${minizip}/zip.c ${minizip}/unzip.c ${minizip}/ioapi.c)
install(FILES ${minizip}/zip.h ${minizip}/unzip.h ${minizip}/ioapi.h TYPE INCLUDE)

source_of(xxhash)
add_library(xxhash STATIC ${xxhash}/xxhash.c)
install(FILES ${xxhash}/xxhash.h TYPE INCLUDE)

# libelf and libdw as one archive, for the native code in traces from Linux. Only their reading half.
source_of(elfutils)
set(absent_headers ${PROJECT_BINARY_DIR}/absent)
foreach(header byteswap.h endian.h error.h libintl.h sys/mman.h)
  file(CONFIGURE OUTPUT ${absent_headers}/${header} CONTENT "")
endforeach()
file(COPY /usr/include/ar.h DESTINATION ${absent_headers})
file(GLOB dw_sources ${elfutils}/libelf/*.c ${elfutils}/libdw/*.c)
list(FILTER dw_sources EXCLUDE REGEX "/(nlist|[a-z0-9]+_(update|checksum)[a-z_]*)\\.c$")
add_library(dw STATIC ${dw_sources} elfutils/no_backends.c
            ${elfutils}/lib/next_prime.c ${elfutils}/libdwelf/dwelf_dwarf_gnu_debugaltlink.c
            ${elfutils}/libdwelf/dwelf_scn_gnu_compressed_size.c)
target_include_directories(dw PRIVATE elfutils ${absent_headers} ${elfutils}/lib ${elfutils}/libelf ${elfutils}/libdw
                           ${elfutils}/libebl ${elfutils}/libdwelf ${elfutils}/libdwfl)
target_compile_definitions(dw PRIVATE _GNU_SOURCE HAVE_CONFIG_H NDEBUG _FILE_OFFSET_BITS=64)
target_compile_options(dw PRIVATE -mno-ms-bitfields)
install(FILES ${elfutils}/libelf/elf.h ${elfutils}/libelf/libelf.h ${elfutils}/libelf/gelf.h
              ${elfutils}/libdw/dwarf.h TYPE INCLUDE)
install(FILES ${elfutils}/libdw/libdw.h DESTINATION include/elfutils)

install(TARGETS uv zstd minizip xxhash dw)
