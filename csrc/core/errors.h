// Errors for bad input. Python sees them as ValueError.
#pragma once

#include <stdexcept>
#include <string>
#include <type_traits>

namespace arcwise {

template <class... Parts>
std::string join(const Parts&... parts) {
  const auto text = []<class Part>(const Part& part) {
    if constexpr (std::is_integral_v<Part>) {
      return std::to_string(part);
    } else {
      return std::string(part);
    }
  };
  return (text(parts) + ...);
}

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(Parts... parts) {
  throw std::invalid_argument(join(parts...));
}

}  // namespace arcwise
