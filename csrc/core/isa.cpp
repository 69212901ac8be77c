#include "core/isa.h"

#include <atomic>

#include "core/errors.h"

namespace arcwise {
namespace {

std::atomic<Isa> chosen{best_isa()};

}  // namespace

const char* name_of(Isa isa) {
  constexpr const char* names[] = {"baseline", "avx2", "avx512"};
  return names[static_cast<int>(isa)];
}

Isa best_isa() {
#ifdef ARCWISE_X86_64
  // These also check that the operating system saves the wide registers.
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return Isa::baseline;
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  return avx512 ? Isa::avx512 : Isa::avx2;
#else
  return Isa::baseline;
#endif
}

Isa active_isa() { return chosen.load(std::memory_order_relaxed); }

void set_isa(Isa isa) {
  if (isa > best_isa()) refuse("this CPU cannot run ", name_of(isa));
  chosen.store(isa, std::memory_order_relaxed);
}

}  // namespace arcwise
