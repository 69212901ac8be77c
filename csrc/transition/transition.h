// From trees to actions and back.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "transition/systems.h"

namespace arcwise::transition {

struct Sentences {
  Index size, width;
  const Index* lengths;  // [size], without the root.

  Index words() const { return std::accumulate(lengths, lengths + size, Index{0}); }
  Index longest() const { return size ? *std::max_element(lengths, lengths + size) : 0; }
};

// The actions that build each gold tree. How many swap needs is known only once they are found.
class Oracle {
 public:
  // heads and labels are [size, width], and must outlive the oracle. Null labels are all 0.
  Oracle(System system, const Sentences& sentences, const Index* heads, const Index* labels);

  Index steps() const { return steps_; }
  void write(Index* actions) const;  // [size, steps()]

 private:
  using Run = std::vector<std::int32_t>;

  void find_run(Index item, Run& run) const;
  void write_range(Index begin, Index end, Index* actions) const;
  const Index* heads_of(Index item) const { return heads_ + item * sentences_.width; }
  const Index* labels_of(Index item) const {
    return labels_ ? labels_ + item * sentences_.width : nullptr;
  }

  const System system_;
  const Sentences sentences_;
  const Index *const heads_, *const labels_;
  const Index longest_;
  Index steps_;
  std::vector<Run> swap_runs_;
};

// actions is [size, steps]; heads and labels are [size, width].
void replay(System system, const Sentences& sentences, const Index* actions, Index steps,
            Index* heads, Index* labels);

}  // namespace arcwise::transition
