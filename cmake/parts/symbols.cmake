# Prints what our readers see in an assembly and its PDB, for tests/lines to compare.
if(TRACEPIPE_TOOL)
  add_executable(pdb_dump EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tests/lines/pdb_dump.c)
  tracepipe_source_target(pdb_dump)
  target_link_libraries(pdb_dump PRIVATE tracepipe_core)
endif()
