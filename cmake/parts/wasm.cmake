# What libtracepipe needs besides under Emscripten: hooks, its JavaScript and the DevTools profiler.
# As with any Emscripten library, -pthread in CMAKE_C_FLAGS builds it for threads.
if(NOT EMSCRIPTEN)
  return()
endif()

set(scripts_dir ${PROJECT_SOURCE_DIR}/web/library)
set(scripts_destination ${CMAKE_INSTALL_DATADIR}/tracepipe)

file(GLOB page_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/library/tracer/browser/*.c)
target_sources(tracepipe_objects PRIVATE ${page_sources})
target_sources(tracepipe_disabled_objects PRIVATE ${PROJECT_SOURCE_DIR}/src/library/disabled/browser/hooks.c)
# As bitcode, so that the program's link, with or without -flto, drops what that program cannot reach.
target_compile_options(tracepipe_objects PRIVATE $<$<NOT:$<CONFIG:Debug>>:-Oz -flto>)
# A page has a calendar, and no use for the files of Linux perf; src/library/tracer/browser/ stands in.
set_source_files_properties(src/common/calendar.c src/library/tracer/perf_files.c src/common/jitdump.c src/common/elf.c
                            PROPERTIES HEADER_FILE_ONLY ON)
set_source_files_properties(src/library/os/browser_hooks.c src/library/os/browser_sampler.c PROPERTIES COMPILE_OPTIONS -O2)
set_source_files_properties(src/library/tracer/browser/built_without_pthread.c PROPERTIES COMPILE_OPTIONS -fno-lto)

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

# Makes one script. The last of its modules defines `library`, which the program sees as VARIABLE.
# Modules after LOOSE stay in the program's scope, where emcc drops the functions that nothing calls.
function(tracepipe_script file variable)
  cmake_parse_arguments(modules "" "" LOOSE ${ARGN})
  tracepipe_join_modules(script ${modules_UNPARSED_ARGUMENTS})
  tracepipe_join_modules(loose ${modules_LOOSE})
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/${file} @ONLY
       CONTENT "var @variable@ = (() => {\n@script@return library;\n})();\n@loose@")
  if(TRACEPIPE_TERSER AND NOT CMAKE_BUILD_TYPE STREQUAL Debug)
    execute_process(COMMAND ${TRACEPIPE_TERSER} ${file} --compress passes=2 --mangle --ecma 2020 --output ${file}
                    WORKING_DIRECTORY ${PROJECT_BINARY_DIR})
  endif()
  if(TRACEPIPE_INSTALL)
    install(FILES ${PROJECT_BINARY_DIR}/${file} DESTINATION ${scripts_destination} COMPONENT library)
  endif()
endfunction()

tracepipe_script(tracepipe.js tracepipeHost loader channels sessions main LOOSE names)
tracepipe_script(tracepipe-devtools.js tracepipeDevtools
                 devtools/filter devtools/panel devtools/profiler devtools/main)
tracepipe_script(tracepipe-disabled.js tracepipeHost disabled)

# Options of a program's own: tracepipe::hooks and tracepipe::devtools.
foreach(name hooks devtools)
  add_library(tracepipe_${name} INTERFACE)
  add_library(tracepipe::${name} ALIAS tracepipe_${name})
  set_target_properties(tracepipe_${name} PROPERTIES EXPORT_NAME ${name})
endforeach()

# The options depend on the flavour, and the order of the scripts must not depend on that of the
# targets. So these two mark whatever links them, and the flags below ask for the marks.
set_target_properties(tracepipe_disabled_static PROPERTIES INTERFACE_TRACEPIPE_IS_PRODUCTION ON
                      COMPATIBLE_INTERFACE_BOOL TRACEPIPE_IS_PRODUCTION)
set_target_properties(tracepipe_devtools PROPERTIES INTERFACE_TRACEPIPE_HAS_DEVTOOLS ON
                      COMPATIBLE_INTERFACE_BOOL TRACEPIPE_HAS_DEVTOOLS)
set(is_diagnostics $<NOT:$<BOOL:$<TARGET_PROPERTY:TRACEPIPE_IS_PRODUCTION>>>)
set(has_devtools $<BOOL:$<TARGET_PROPERTY:TRACEPIPE_HAS_DEVTOOLS>>)

# web/library/flags.mjs gives the same flags to builds without CMake.
set(pre_js --pre-js=$<BUILD_INTERFACE:${PROJECT_BINARY_DIR}>$<INSTALL_INTERFACE:$<INSTALL_PREFIX>/${scripts_destination}>)
set(diagnostics_roots -Wl,--undefined=tp_page_start,--undefined=tp_page_thread_check)
target_compile_options(tracepipe_hooks INTERFACE $<${is_diagnostics}:-finstrument-functions-after-inlining>)
# With -flto the calls of the hooks appear only after the linker has chosen what to load.
foreach(flag --profiling-funcs -Wl,--undefined=__cyg_profile_func_enter,--undefined=__cyg_profile_func_exit
             -Wl,--undefined=emscripten_return_address)
  target_link_options(tracepipe_hooks INTERFACE $<${is_diagnostics}:${flag}>)
endforeach()
target_link_options(tracepipe_disabled_static INTERFACE ${pre_js}/tracepipe-disabled.js)
target_link_options(tracepipe_static INTERFACE ${pre_js}/tracepipe.js ${diagnostics_roots})
foreach(flag ${pre_js}/tracepipe-devtools.js --profiling-funcs
             -Wl,--undefined=tp_devtools_observe,--undefined=tp_hook_depth)
  target_link_options(tracepipe_static INTERFACE $<${has_devtools}:${flag}>)
endforeach()

# Has a flavour's pkg-config file link its script, and leave threads to the program.
function(tracepipe_amend_pc name)
  file(READ ${PROJECT_BINARY_DIR}/${name}.pc text)
  string(JOIN " " flags --pre-js=\${prefix}/${scripts_destination}/${name}.js ${ARGN})
  string(REGEX REPLACE "\nLibs.private:[^\n]*" " ${flags}" text "${text}")
  file(WRITE ${PROJECT_BINARY_DIR}/${name}.pc "${text}")
endfunction()
tracepipe_amend_pc(tracepipe ${diagnostics_roots})
tracepipe_amend_pc(tracepipe-disabled)

if(TRACEPIPE_INSTALL)
  install(TARGETS tracepipe_hooks tracepipe_devtools EXPORT tracepipe)
  install(PROGRAMS ${scripts_dir}/flags.mjs DESTINATION ${scripts_destination} COMPONENT library)
  install(FILES ${scripts_dir}/tracepipe.d.ts DESTINATION ${scripts_destination} COMPONENT library)
endif()
