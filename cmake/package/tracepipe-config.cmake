include(${CMAKE_CURRENT_LIST_DIR}/tracepipe-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/tracepipe-auto.cmake)
