// Lower case and classes of characters. The tables come from the model file, so that a model reads
// text the same way under every version of Unicode.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "core/errors.h"
#include "text/unicode.h"

namespace arcwise::linear {

// All text here is valid UTF-8.
inline bool begins_character(char byte) { return !unicode::is_continuation(byte); }

class Alphabet {
 public:
  using Code = std::uint32_t;

  // Characters from starts[i] up to starts[i + 1] have classes[i], where 0 means that each is a
  // class of its own. upper[i] becomes lower[i].
  Alphabet(std::vector<Code> starts, std::vector<std::uint8_t> classes, std::vector<Code> upper,
           std::vector<Code> lower)
      : starts_(std::move(starts)),
        classes_(std::move(classes)),
        upper_(std::move(upper)),
        lower_(std::move(lower)) {
    if (starts_.empty() || starts_[0] != 0 || starts_.size() != classes_.size() ||
        upper_.size() != lower_.size() || !std::ranges::is_sorted(starts_) ||
        !std::ranges::is_sorted(upper_) ||
        std::ranges::any_of(lower_, [](Code code) { return code > 0x10ffff; })) {
      refuse("the table of characters is invalid");
    }
    for (Code code = 0; code < kDirect; ++code)
      direct_[code] = {find_lower(code), find_class(code)};
  }

  void append_lower(std::string_view text, std::string& out) const {
    while (!text.empty()) {
      const Code code = take(text);
      put(code < kDirect ? direct_[code].lower : find_lower(code), out);
    }
  }

  // The class of each character, with runs cut to `longest_run`.
  void append_shape(std::string_view text, int longest_run, std::string& out) const {
    Code before = ~Code{0};
    for (int run = 0; !text.empty();) {
      const Code code = take(text);
      const Code kind = code < kDirect ? direct_[code].kind : find_class(code);
      run = kind == before ? std::min(run, longest_run) + 1 : 1;
      if (run <= longest_run) put(kind, out);
      before = kind;
    }
  }

 private:
  static constexpr Code kDirect = 0x800;

  static Code take(std::string_view& text) {
    const auto first = static_cast<unsigned char>(text[0]);
    const std::size_t size = first < 0x80 ? 1 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
    Code code = size == 1 ? first : first & (0x7f >> size);
    for (std::size_t i = 1; i < size; ++i) code = code << 6 | (text[i] & 0x3f);
    text.remove_prefix(size);
    return code;
  }

  static void put(Code code, std::string& out) {
    if (code < 0x80) return out.push_back(static_cast<char>(code));
    const int rest = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    out.push_back(static_cast<char>(0xff80 >> rest | code >> 6 * rest));
    for (int i = rest - 1; i >= 0; --i)
      out.push_back(static_cast<char>(0x80 | (code >> 6 * i & 0x3f)));
  }

  Code find_lower(Code code) const {
    const auto found = std::ranges::lower_bound(upper_, code);
    return found != upper_.end() && *found == code ? lower_[found - upper_.begin()] : code;
  }

  Code find_class(Code code) const {
    const Code kind = classes_[std::ranges::upper_bound(starts_, code) - starts_.begin() - 1];
    return kind ? kind : code;
  }

  struct Entry {
    Code lower, kind;
  };

  std::vector<Code> starts_;
  std::vector<std::uint8_t> classes_;
  std::vector<Code> upper_, lower_;
  std::array<Entry, kDirect> direct_;
};

}  // namespace arcwise::linear
