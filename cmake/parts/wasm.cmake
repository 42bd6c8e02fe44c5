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

# Lists what the one group of a pattern matches in some files, each text once.
function(tracepipe_find_all result pattern)
  set(found "")
  foreach(source IN LISTS ARGN)
    file(READ ${source} text)
    string(REGEX REPLACE "__attribute__\\(\\([a-z, ]+\\)\\) " "" text "${text}")
    string(REGEX MATCHALL "${pattern}" matches "${text}")
    list(TRANSFORM matches REPLACE "${pattern}" "\\1")
    list(APPEND found ${matches})
  endforeach()
  list(REMOVE_DUPLICATES found)
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# --profiling-funcs keeps the name of every function, and the linker cannot be told to omit ours.
# So this writes a header that renames the inner functions of these files to tp_1, tp_2 and so on.
function(tracepipe_write_short_names path)
  set(name "[a-z][a-z0-9_]*")
  tracepipe_find_all(functions "\n[a-z][a-z0-9_ *]*[ *](${name})\\(" ${ARGN})
  tracepipe_find_all(helpers "\nTP_SHARED_INLINE [a-z0-9_ *]*[ *](${name})\\(" ${ARGN})
  tracepipe_find_all(imports "\nEM_JS\\([a-z]+, (${name})" ${ARGN})
  set(names ${functions} ${helpers} ${imports})

  file(GLOB public_headers ${PROJECT_SOURCE_DIR}/include/tracepipe/*.h)
  tracepipe_find_all(public "(tp_${name})" ${public_headers})
  # EM_JS expands macros in its parameters, but not in its body.
  tracepipe_find_all(import_heads "\nEM_JS\\([a-z]+, ${name}, \\(([^)]*)" ${ARGN})
  string(REGEX MATCHALL "${name}" parameters "${import_heads}")
  list(REMOVE_ITEM names ${public} ${parameters} emscripten_return_address)

  set(header "")
  set(number 0)
  foreach(function IN LISTS names)
    math(EXPR number "${number} + 1")
    string(APPEND header "#define ${function} tp_${number}\n")
  endforeach()
  file(CONFIGURE OUTPUT ${path} CONTENT "${header}")
endfunction()

# A build with debug information keeps the names.
get_target_property(library_sources tracepipe_objects SOURCES)
tracepipe_write_short_names(${PROJECT_BINARY_DIR}/short_names.h ${library_sources}
                            ${PROJECT_SOURCE_DIR}/src/common/buffer.h ${PROJECT_SOURCE_DIR}/src/common/cursor.h)
target_compile_options(tracepipe_objects PRIVATE
                       $<$<CONFIG:Release,MinSizeRel>:-include${PROJECT_BINARY_DIR}/short_names.h>)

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
