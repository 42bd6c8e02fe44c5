# tracepipe::auto is the production flavour in Release and MinSizeRel, and diagnostics otherwise.
# TRACEPIPE_DIAGNOSTICS, if it is set, decides instead.

function(tracepipe_add_auto_target)
  set(is_production "$<OR:$<CONFIG:Release>,$<CONFIG:MinSizeRel>>")
  get_property(has_many_configurations GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  string(TOLOWER "${CMAKE_BUILD_TYPE}" build_type)
  if(NOT "${TRACEPIPE_DIAGNOSTICS}" STREQUAL "")
    if(TRACEPIPE_DIAGNOSTICS)
      set(is_production 0)
      set(choice "the diagnostics flavour (TRACEPIPE_DIAGNOSTICS is on)")
    else()
      set(is_production 1)
      set(choice "the production flavour (TRACEPIPE_DIAGNOSTICS is off)")
    endif()
  elseif(has_many_configurations)
    set(choice "the production flavour in Release and MinSizeRel, else the diagnostics flavour")
  elseif(build_type MATCHES "^(release|minsizerel)$")
    set(choice "the production flavour (the build type is ${CMAKE_BUILD_TYPE})")
  else()
    set(choice "the diagnostics flavour (the build type is not Release or MinSizeRel)")
  endif()
  message(STATUS "tracepipe::auto is ${choice}")

  add_library(tracepipe::auto INTERFACE IMPORTED ${ARGN})
  set_target_properties(tracepipe::auto PROPERTIES INTERFACE_LINK_LIBRARIES
                        "$<IF:${is_production},tracepipe::disabled,tracepipe::tracepipe>")
endfunction()

# The target must be visible wherever the two flavours are: everywhere, unless they are imported.
if(NOT TARGET tracepipe::auto)
  if(TARGET tracepipe_static)
    tracepipe_add_auto_target(GLOBAL)
  else()
    tracepipe_add_auto_target()
  endif()
endif()
