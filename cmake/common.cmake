# Settings that every target of this project shares.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(THREADS_PREFER_PTHREAD_FLAG ON)
if(NOT WIN32)
  find_package(Threads)
endif()

# Keeps in the list named `sources` only what this system builds: a file named linux_* or windows_* is for that one.
function(tracepipe_keep_own_system sources)
  if(WIN32)
    list(FILTER ${sources} EXCLUDE REGEX "/linux_[^/]*$")
  else()
    list(FILTER ${sources} EXCLUDE REGEX "/windows_[^/]*$")
  endif()
  set(${sources} ${${sources}} PARENT_SCOPE)
endfunction()

if(TRACEPIPE_SANITIZE)
  add_compile_options(-fsanitize=${TRACEPIPE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TRACEPIPE_SANITIZE})
endif()
if(TRACEPIPE_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
  add_link_options(-fsanitize=fuzzer-no-link)
endif()

# Lets a target include the headers under src/.
function(tracepipe_use_internals target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
  if(WIN32)
    target_compile_definitions(${target} PRIVATE WIN32_LEAN_AND_MEAN NOGDI _WIN32_WINNT=0x0A00)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:C>:-includecommon/windows_libc.h>)
  endif()
endfunction()

# For targets that are built from src/.
function(tracepipe_source_target target)
  tracepipe_use_internals(${target})
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wstrict-prototypes
                         -ffunction-sections -fdata-sections $<$<BOOL:${TRACEPIPE_WERROR}>:-Werror>)
endfunction()

# The presets build the same sources several ways, and CI builds them again in each clone.
find_program(TRACEPIPE_CCACHE ccache)
if(TRACEPIPE_CCACHE AND PROJECT_IS_TOP_LEVEL AND NOT CMAKE_C_COMPILER_LAUNCHER)
  set(CMAKE_C_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${TRACEPIPE_CCACHE})
endif()
