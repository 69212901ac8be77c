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

// The actions that build each gold tree. Their number is known only once they are found.
class Oracle {
 public:
  // heads and labels are [size, width]. Null labels are all 0.
  Oracle(System system, const Sentences& sentences, const Index* heads, const Index* labels);

  Index steps() const { return steps_; }
  void write(Index* actions) const;  // [size, steps()]

 private:
  // A range of sentences' runs, end to end.
  struct Part {
    Index begin = 0;
    std::vector<std::int32_t> actions;
    std::vector<Index> counts;
  };

  std::vector<Part> parts_;
  Index size_, steps_ = 0;
};

// actions is [size, steps]; heads and labels are [size, width].
void replay(System system, const Sentences& sentences, const Index* actions, Index steps,
            Index* heads, Index* labels);

}  // namespace arcwise::transition
