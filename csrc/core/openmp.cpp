#include "core/openmp.h"

#ifdef __linux__
#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <cstdio>
#include <cstring>

namespace arcwise::openmp {
namespace {

using Parallel = void (*)(void (*work)(void*), void* context, unsigned threads, unsigned flags);

std::atomic<Parallel> parallel{nullptr};

// The fork may have come before this module was loaded, so only the kernel knows. Without Linux's
// answer, assume the worst.
bool may_be_forked() {
  constexpr unsigned kForkedWithoutExec = 0x40;
  std::FILE* file = std::fopen("/proc/self/stat", "r");
  if (!file) return true;
  char line[512] = {};
  const char* fields = std::fgets(line, sizeof line, file) ? std::strrchr(line, ')') : nullptr;
  std::fclose(file);
  unsigned flags;
  return !fields || std::sscanf(fields, ") %*c %*d %*d %*d %*d %*d %u", &flags) != 1 ||
         (flags & kForkedWithoutExec);
}

}  // namespace

void borrow_from(const char* library) {
  void* handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  if (!handle || may_be_forked()) return;
  pthread_atfork(nullptr, nullptr, [] { parallel = nullptr; });
  parallel = reinterpret_cast<Parallel>(dlsym(handle, "GOMP_parallel"));
}

bool run(void (*work)(void*), void* context, int threads) {
  const Parallel start = parallel;
  if (start) start(work, context, static_cast<unsigned>(threads), 0);
  return start != nullptr;
}

}  // namespace arcwise::openmp

#else  // Only Linux tells whether the process was forked.

void arcwise::openmp::borrow_from(const char*) {}
bool arcwise::openmp::run(void (*)(void*), void*, int) { return false; }

#endif
