// Run-time choice of instruction set.
//
// A kernel is declared as `template <Isa, class T>`. Its *_simd.cpp file is compiled once per
// instruction set and instantiates only its own, so no two objects define the same symbol.
#pragma once

#include <initializer_list>

#ifndef ARCWISE_ISAS_BUILT
#define ARCWISE_ISAS_BUILT 1
#endif

namespace arcwise {

enum class Isa { baseline, avx2, avx512 };

inline constexpr int kIsasBuilt = ARCWISE_ISAS_BUILT;  // The first so many.

#if ARCWISE_ISAS_BUILT == 3
#define ARCWISE_VARIANTS(kernel, T) \
  {&kernel<Isa::baseline, T>, &kernel<Isa::avx2, T>, &kernel<Isa::avx512, T>}
#elif ARCWISE_ISAS_BUILT == 2
#define ARCWISE_VARIANTS(kernel, T) {&kernel<Isa::baseline, T>, &kernel<Isa::avx2, T>}
#else
#define ARCWISE_VARIANTS(kernel, T) {&kernel<Isa::baseline, T>}
#endif

const char* name_of(Isa isa);
Isa best_isa();  // The widest that both this build and this CPU have.
Isa active_isa();
void set_isa(Isa isa);

template <class Kernel>
Kernel variant_for(Isa isa, std::initializer_list<Kernel> table) {
  return table.begin()[static_cast<int>(isa)];
}

#define ARCWISE_DISPATCH(kernel, T) \
  variant_for<decltype(&kernel<Isa::baseline, T>)>(active_isa(), ARCWISE_VARIANTS(kernel, T))

#define ARCWISE_INSTANTIATE(kernel)                                                   \
  template decltype(kernel<Isa::ARCWISE_ISA, float>) kernel<Isa::ARCWISE_ISA, float>; \
  template decltype(kernel<Isa::ARCWISE_ISA, double>) kernel<Isa::ARCWISE_ISA, double>

// For the front of a kernel, which is compiled once.
#define ARCWISE_INSTANTIATE_FRONT(function)           \
  template decltype(function<float>) function<float>; \
  template decltype(function<double>) function<double>

}  // namespace arcwise
