// Numbers the names of attributes in the order in which they first come.
#pragma once

#include <bit>

#include "core/errors.h"
#include "linear/floats.h"
#include "linear/strings.h"

namespace arcwise::linear {

using Id = std::uint32_t;
inline constexpr Id kNoId = ~Id{0};

// Open addressing on the names' keys. Two names share a key with a chance of one in 2^61.
class Dictionary {
 public:
  Dictionary() { rebuild(0); }

  explicit Dictionary(Strings names) : names_(std::move(names)) {
    rebuild(size());
    constexpr Index kAhead = 16;
    Key keys[kAhead];
    for (Index i = 0; i < size() + kAhead; ++i) {
      Key& key = keys[i % kAhead];
      if (i >= kAhead) {
        Slot& slot = slots_[place_of(key)];
        if (slot.id != kNoId) refuse("two features have the same name");
        slot = {key, static_cast<Id>(i - kAhead)};
      }
      if (i < size()) prefetch(key = Digest(names_[i]).key());
    }
  }

  Index size() const { return names_.size(); }
  const Strings& names() const { return names_; }
  void prefetch(Key key) const { __builtin_prefetch(&slots_[home_of(key)]); }

  // A constant dictionary gives kNoId for a name that it lacks.
  template <class Spell>
  Id id_of(Key key, const Spell&) const {
    return slots_[place_of(key)].id;
  }

  // Any other adds the name: spell(bytes) appends it.
  template <class Spell>
  Id id_of(Key key, const Spell& spell) {
    Slot& slot = slots_[place_of(key)];
    if (slot.id != kNoId) return slot.id;
    const Id id = static_cast<Id>(size());
    if (id == kNoId) refuse("there are more than ", kNoId, " different features");
    spell(names_.bytes);
    names_.close();
    slot = {key, id};
    if (2 * size() > std::ssize(slots_)) rebuild(size());
    return id;
  }

 private:
  struct [[gnu::packed]] Slot {
    Key key = 0;
    Id id = kNoId;
  };

  std::size_t home_of(Key key) const { return key * 0x9e3779b97f4a7c15 >> shift_; }

  std::size_t place_of(Key key) const {
    std::size_t at = home_of(key);
    while (slots_[at].key != key && slots_[at].id != kNoId) at = (at + 1) & last_;
    return at;
  }

  void rebuild(Index room) {
    Table<Slot> old(std::bit_ceil(static_cast<std::size_t>(2 * room + 16)));
    old.swap(slots_);
    last_ = slots_.size() - 1;
    shift_ = std::countl_zero(std::uint64_t{last_});
    for (const Slot& slot : old) {
      if (slot.id != kNoId) slots_[place_of(slot.key)] = slot;
    }
  }

  Strings names_;
  Table<Slot> slots_;
  std::size_t last_ = 0;
  int shift_ = 0;
};

}  // namespace arcwise::linear
