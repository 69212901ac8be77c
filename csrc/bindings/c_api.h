// What the functions of the C table share: checks, and the way from an exception to a status.
#pragma once

#define ARCWISE_NO_PYTHON
#include "../../python/arcwise/arcwise.h"
#include "core/base.h"
#include "core/errors.h"

namespace arcwise::c_api {

const arcwise_api& table();
void add_state_functions(arcwise_api& table);

// Call only while an exception is being handled.
arcwise_status status_of_exception() noexcept;

// `body` returns a status, or nothing for success.
template <class Body>
arcwise_status guarded(const Body& body) noexcept {
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return ARCWISE_OK;
    } else {
      return body();
    }
  } catch (...) {
    return status_of_exception();
  }
}

inline void check_range(const char* name, Index value, Index least, Index most) {
  if (value < least || value > most)
    refuse(name, " is ", value, "; expected ", least, " to ", most);
}

// An empty array may be null, as an empty std::vector's is.
inline void check_pointer(const char* name, const void* pointer, bool is_empty = false) {
  if (!pointer && !is_empty) refuse(name, " is NULL");
}

}  // namespace arcwise::c_api
