# Embeds the viewer's page in the tool.
if(NOT TARGET tracepipe_core)
  return()
endif()

set(viewer_folder ${PROJECT_SOURCE_DIR}/web/viewer)
set(viewer_script ${PROJECT_SOURCE_DIR}/cmake/embed_viewer.cmake)
set(viewer_source ${PROJECT_BINARY_DIR}/generated/viewer_page.c)
file(GLOB viewer_files CONFIGURE_DEPENDS ${viewer_folder}/*)
add_custom_command(
  OUTPUT ${viewer_source}
  COMMAND ${CMAKE_COMMAND} -DVIEWER=${viewer_folder} -DOUTPUT=${viewer_source} -P ${viewer_script}
  DEPENDS ${viewer_files} ${viewer_script}
  COMMENT "Embedding web/viewer"
  VERBATIM)
target_sources(tracepipe_core PRIVATE ${viewer_source})
