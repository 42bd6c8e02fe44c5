# What libtracepipe needs besides under Emscripten: hooks, its JavaScript and the DevTools profiler.
# As with any Emscripten library, -pthread in CMAKE_C_FLAGS builds it for threads.
if(NOT EMSCRIPTEN)
  return()
endif()

set(scripts_dir ${PROJECT_SOURCE_DIR}/web/library)
set(scripts_destination ${CMAKE_INSTALL_DATADIR}/tracepipe)

file(GLOB page_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/tracer/browser/*.c)
target_sources(tracepipe_objects PRIVATE ${page_sources})
target_sources(tracepipe_disabled_objects PRIVATE ${PROJECT_SOURCE_DIR}/src/stub/browser/hooks.c)
# As bitcode, so that the program's link, with or without -flto, drops what that program cannot reach.
target_compile_options(tracepipe_objects PRIVATE $<$<NOT:$<CONFIG:Debug>>:-Oz -flto>)
# A page has no use for the files of Linux perf; src/tracer/browser/ stands in.
set_source_files_properties(src/tracer/perf_files.c src/wire/jitdump.c src/wire/elf.c PROPERTIES HEADER_FILE_ONLY ON)
set_source_files_properties(src/os/browser_hooks.c src/os/browser_sampler.c PROPERTIES COMPILE_OPTIONS -O2)

# emcc strips a script's white space, but keeps its names. Terser comes with Emscripten, as a rule.
find_program(TRACEPIPE_TERSER terser HINTS ${EMSCRIPTEN_ROOT_PATH}/node_modules/.bin NO_CMAKE_FIND_ROOT_PATH)

# Joins modules, which lose their imports and exports. Their top-level names must differ.
function(tracepipe_join_modules result)
  set(script "")
  foreach(module IN LISTS ARGN)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scripts_dir}/${module}.js)
    file(READ ${scripts_dir}/${module}.js text)
    string(REGEX REPLACE "\nimport [^;]*;" "" text "${text}")
    string(REPLACE "\nexport " "\n" text "${text}")
    string(APPEND script "${text}")
  endforeach()
  set(${result} "${script}" PARENT_SCOPE)
endfunction()

# Has TARGET link one script. The last of its modules defines `library`, which the program sees as VARIABLE.
# Modules after LOOSE stay in the program's scope, where emcc drops the functions that nothing calls.
function(tracepipe_script target file variable)
  cmake_parse_arguments(modules "" "" LOOSE ${ARGN})
  tracepipe_join_modules(script ${modules_UNPARSED_ARGUMENTS})
  tracepipe_join_modules(loose ${modules_LOOSE})
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/${file} @ONLY
       CONTENT "var @variable@ = (() => {\n@script@return library;\n})();\n@loose@")
  if(TRACEPIPE_TERSER AND NOT CMAKE_BUILD_TYPE STREQUAL Debug)
    execute_process(COMMAND ${TRACEPIPE_TERSER} ${file} --compress passes=2 --mangle --ecma 2020 --output ${file}
                    WORKING_DIRECTORY ${PROJECT_BINARY_DIR})
  endif()
  target_link_options(${target} INTERFACE
                      $<BUILD_INTERFACE:--pre-js=${PROJECT_BINARY_DIR}/${file}>
                      $<INSTALL_INTERFACE:--pre-js=$<INSTALL_PREFIX>/${scripts_destination}/${file}>)
  if(TRACEPIPE_INSTALL)
    install(FILES ${PROJECT_BINARY_DIR}/${file} DESTINATION ${scripts_destination} COMPONENT library)
  endif()
endfunction()

# Options of a program's own: tracepipe::hooks and tracepipe::devtools.
foreach(name hooks devtools)
  add_library(tracepipe_${name} INTERFACE)
  add_library(tracepipe::${name} ALIAS tracepipe_${name})
  set_target_properties(tracepipe_${name} PROPERTIES EXPORT_NAME ${name})
endforeach()

# web/library/flags.mjs gives the same flags to builds without CMake.
target_compile_options(tracepipe_hooks INTERFACE -finstrument-functions)
target_link_options(tracepipe_hooks INTERFACE --profiling-funcs)
target_link_options(tracepipe_static INTERFACE -Wl,--undefined=tp_page_start)
target_link_options(tracepipe_devtools INTERFACE -Wl,--undefined=tp_devtools_observe,--undefined=tp_hook_depth)
target_link_libraries(tracepipe_devtools INTERFACE tracepipe_static)

tracepipe_script(tracepipe_static tracepipe.js tracepipeHost loader channels sessions main LOOSE names)
tracepipe_script(tracepipe_devtools tracepipe-devtools.js tracepipeDevtools
                 devtools/filter devtools/panel devtools/profiler devtools/main)
tracepipe_script(tracepipe_disabled_static tracepipe-disabled.js tracepipeHost disabled)

if(TRACEPIPE_INSTALL)
  install(TARGETS tracepipe_hooks tracepipe_devtools EXPORT tracepipe)
  install(PROGRAMS ${scripts_dir}/flags.mjs DESTINATION ${scripts_destination} COMPONENT library)
  install(FILES ${scripts_dir}/tracepipe.d.ts DESTINATION ${scripts_destination} COMPONENT library)
endif()
