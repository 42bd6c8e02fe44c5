# libtracepipe in its two flavours, each as an archive and, outside the browser, as a shared library.

include(CMakePackageConfigHelpers)
set(package_dir ${PROJECT_SOURCE_DIR}/cmake/package)
option(TRACEPIPE_INSTALL "Add the library to the install rules" ${PROJECT_IS_TOP_LEVEL})

set(system_libraries -pthread)
if(EMSCRIPTEN)
  set(platform browser)
elseif(WIN32)
  set(platform windows)
  set(system_libraries -lsynchronization)
else()
  set(platform posix)
endif()
file(GLOB diagnostics_sources CONFIGURE_DEPENDS
     ${PROJECT_SOURCE_DIR}/src/common/*.c ${PROJECT_SOURCE_DIR}/src/library/tracer/*.c
     ${PROJECT_SOURCE_DIR}/src/library/os/${platform}_*.c)
tracepipe_keep_own_system(diagnostics_sources)
if(WIN32)
  list(FILTER diagnostics_sources EXCLUDE REGEX "/common/elf\\.c$")
endif()
file(GLOB disabled_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/library/disabled/*.c)

# Both flavours ask the same of a program's code, so that changing flavour needs no recompiling.
if(NOT WIN32)
  set(program_flags -fno-omit-frame-pointer)
endif()

# Writes the list of the public functions, for a DLL.
function(tracepipe_write_exports path)
  file(GLOB headers ${PROJECT_SOURCE_DIR}/include/tracepipe/*.h)
  list(FILTER headers EXCLUDE REGEX "/hooks\\.h$")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
  set(exports "EXPORTS\n")
  foreach(header IN LISTS headers)
    file(READ ${header} text)
    string(REGEX MATCHALL "\nTP_API [^(]*" functions "${text}")
    list(TRANSFORM functions REPLACE ".*[ *\n]([a-z0-9_]+)$" "\\1\n")
    string(APPEND exports ${functions})
  endforeach()
  file(CONFIGURE OUTPUT ${path} CONTENT "${exports}")
endfunction()

function(tracepipe_publish target output_name export_name)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${output_name} EXPORT_NAME ${export_name}
                        LINKER_LANGUAGE C)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_compile_options(${target} INTERFACE $<$<COMPILE_LANGUAGE:C,CXX>:${program_flags}>)
  add_library(tracepipe::${export_name} ALIAS ${target})
  if(TRACEPIPE_INSTALL)
    install(TARGETS ${target} EXPORT tracepipe LIBRARY COMPONENT library ARCHIVE COMPONENT library
            RUNTIME COMPONENT library)
  elseif(NOT PROJECT_IS_TOP_LEVEL)
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()

# Makes the targets PREFIX_static and PREFIX_shared, exported as EXPORT_NAME and EXPORT_NAME-shared.
function(tracepipe_flavour prefix output_name export_name description link_flags)
  set(objects ${prefix}_objects)
  add_library(${objects} OBJECT EXCLUDE_FROM_ALL ${ARGN})
  tracepipe_source_target(${objects})
  set_target_properties(${objects} PROPERTIES C_VISIBILITY_PRESET hidden INTERPROCEDURAL_OPTIMIZATION OFF)

  if(EMSCRIPTEN)
    add_library(${prefix}_static STATIC $<TARGET_OBJECTS:${objects}>)
  elseif(WIN32)
    # What is weak elsewhere is always there, and no symbol is exported unless it is listed.
    target_compile_options(${objects} PRIVATE -Wno-address -Wno-attributes)
    add_library(${prefix}_static STATIC $<TARGET_OBJECTS:${objects}>)
    target_link_libraries(${prefix}_static INTERFACE ${link_flags})
    tracepipe_write_exports(${PROJECT_BINARY_DIR}/tracepipe.def)
    add_library(${prefix}_shared SHARED $<TARGET_OBJECTS:${objects}> ${PROJECT_BINARY_DIR}/tracepipe.def)
    target_link_libraries(${prefix}_shared PRIVATE ${link_flags} -static-libgcc -Wl,--no-insert-timestamp)
    tracepipe_publish(${prefix}_shared ${output_name} ${export_name}-shared)
  else()
    set_target_properties(${objects} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_compile_options(${objects} PRIVATE ${program_flags} -fno-lto)
    if(TRACEPIPE_STATIC) # a release, which must not depend on where it was built
      target_compile_options(${objects} PRIVATE -g0)
    endif()
    # An archive of one object, whose internals are local, cannot clash with a program's names.
    set(merged ${PROJECT_BINARY_DIR}/${prefix}.o)
    if(TRACEPIPE_SANITIZE)
      set(merged $<TARGET_OBJECTS:${objects}>) # instrumented objects share sections by name
    else()
      add_custom_command(OUTPUT ${merged} DEPENDS ${objects} $<TARGET_OBJECTS:${objects}>
                         COMMAND ${CMAKE_LINKER} -r --gc-sections --gc-keep-exported --undefined=tp_init
                                 -o ${merged} $<TARGET_OBJECTS:${objects}>
                         COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${merged}
                         COMMAND_EXPAND_LISTS VERBATIM)
    endif()
    add_library(${prefix}_static STATIC ${merged})
    target_link_libraries(${prefix}_static INTERFACE ${link_flags})

    add_library(${prefix}_shared SHARED $<TARGET_OBJECTS:${objects}>)
    set_target_properties(${prefix}_shared PROPERTIES VERSION ${PROJECT_VERSION}
                          SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${package_dir}/exports.map)
    # It stays loaded because threads and signal handlers may still be inside it.
    target_link_options(${prefix}_shared PRIVATE LINKER:--version-script=${package_dir}/exports.map
                        LINKER:--gc-sections LINKER:-z,nodelete LINKER:-z,now)
    target_link_libraries(${prefix}_shared PRIVATE ${link_flags})
    tracepipe_publish(${prefix}_shared ${output_name} ${export_name}-shared)
  endif()
  tracepipe_publish(${prefix}_static ${output_name} ${export_name})

  # The file finds its prefix from where it lies, so `cmake --install --prefix` works.
  file(RELATIVE_PATH prefix_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX}/.)
  file(RELATIVE_PATH include_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(${package_dir}/tracepipe.pc.in ${output_name}.pc @ONLY)
  if(TRACEPIPE_INSTALL)
    install(FILES ${PROJECT_BINARY_DIR}/${output_name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
            COMPONENT library)
  endif()
endfunction()

tracepipe_flavour(tracepipe tracepipe tracepipe "An embeddable EventPipe" ${system_libraries} ${diagnostics_sources})
tracepipe_flavour(tracepipe_disabled tracepipe-disabled disabled
                  "The API of libtracepipe, doing nothing" "" ${disabled_sources})

include(${package_dir}/tracepipe-auto.cmake)

if(TRACEPIPE_INSTALL)
  set(cmake_destination ${CMAKE_INSTALL_LIBDIR}/cmake/tracepipe)
  write_basic_package_version_file(tracepipe-config-version.cmake COMPATIBILITY SameMajorVersion)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/tracepipe TYPE INCLUDE COMPONENT library)
  if(WIN32) # from which MSVC makes an import library
    install(FILES ${PROJECT_BINARY_DIR}/tracepipe.def TYPE LIB COMPONENT library)
  endif()
  install(EXPORT tracepipe NAMESPACE tracepipe:: FILE tracepipe-targets.cmake DESTINATION ${cmake_destination}
          COMPONENT library)
  install(FILES ${package_dir}/tracepipe-config.cmake ${package_dir}/tracepipe-auto.cmake
                ${PROJECT_BINARY_DIR}/tracepipe-config-version.cmake DESTINATION ${cmake_destination}
          COMPONENT library)
endif()

if(TARGET tracer_fuzz)
  set_property(TARGET tracer_fuzz PROPERTY LINK_LIBRARIES tracepipe_static)
endif()
