# An outside project: against the installed library, or against the sources at SOURCE.
cmake_minimum_required(VERSION 3.21)
project(consumer C)

if(SOURCE)
  include(FetchContent)
  FetchContent_Declare(tracepipe GIT_REPOSITORY ${SOURCE} GIT_TAG ${COMMIT})
  FetchContent_MakeAvailable(tracepipe)
else()
  find_package(tracepipe 1.0 REQUIRED)
endif()

foreach(flavour tracepipe disabled auto tracepipe-shared)
  add_executable(with-${flavour} main.c)
  target_link_libraries(with-${flavour} PRIVATE tracepipe::${flavour})
endforeach()
