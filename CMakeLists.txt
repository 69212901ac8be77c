cmake_minimum_required(VERSION 3.21...4.0)
project(arcwise LANGUAGES CXX)

option(ARCWISE_WERROR "Treat compiler warnings as errors" OFF)
set(ARCWISE_CUDA AUTO CACHE STRING "Build the CUDA kernels: AUTO, ON or OFF")
set(ARCWISE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "arcwise needs GCC or Clang, for their vector extensions")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Link-time optimisation could move code from one instruction set's objects into another's.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

set(PYBIND11_FINDPYTHON ON)
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)

include_directories(csrc)
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers;-fno-math-errno>")
if(ARCWISE_WERROR)
  add_compile_options($<IF:$<COMPILE_LANGUAGE:CXX>,-Werror,--Werror=all-warnings>)
endif()
if(ARCWISE_SANITIZE)
  add_compile_definitions(ARCWISE_SANITIZE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${ARCWISE_SANITIZE};-fno-sanitize-recover=all;-g>")
  add_link_options(-fsanitize=${ARCWISE_SANITIZE})
endif()

set(isas baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  add_compile_definitions(ARCWISE_X86_64)
  list(APPEND isas avx2 avx512)
endif()
set(avx2_flags -mavx2 -mfma)
set(avx512_flags ${avx2_flags} -mavx512f -mavx512dq -mavx512bw -mavx512vl)

file(GLOB sources CONFIGURE_DEPENDS csrc/*/*.cpp)
file(GLOB simd_sources CONFIGURE_DEPENDS csrc/*/*_simd.cpp)
list(REMOVE_ITEM sources ${simd_sources})
list(FILTER sources EXCLUDE REGEX "csrc/(cuda/emulation|bindings/device)\\.cpp$")

pybind11_add_module(_core ${sources})
target_compile_definitions(_core PRIVATE ARCWISE_VERSION="${SKBUILD_PROJECT_VERSION_FULL}")
target_link_libraries(_core PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

foreach(isa IN LISTS isas)
  add_library(simd_${isa} OBJECT ${simd_sources})
  target_compile_definitions(simd_${isa} PRIVATE ARCWISE_ISA=${isa})
  target_compile_options(simd_${isa} PRIVATE ${${isa}_flags} -ffp-contract=fast)
  target_link_libraries(_core PRIVATE simd_${isa})
endforeach()

install(TARGETS _core DESTINATION arcwise)

include(cmake/cuda.cmake)
