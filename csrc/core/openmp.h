// Another library's OpenMP threads, on loan. PyTorch's spin for milliseconds after each of its
// operations, and a second pool would only compete with them. Nothing is linked against OpenMP.
#pragma once

namespace arcwise::openmp {

// Finds the runtime that this already loaded library uses, if any.
void borrow_from(const char* library);

// Calls work(context) on each of `threads` threads. False if there is no runtime, or if this
// process was forked, which leaves a runtime waiting for threads that are gone.
bool run(void (*work)(void*), void* context, int threads);

}  // namespace arcwise::openmp
