#include "core/parallel.h"
#include "core/total.h"
#include "tree/kernels.h"

namespace arcwise::tree {

template <class T>
void decode(const Batch<T>& batch, Index* heads, T* scores, Outcome* outcomes) {
  const auto best_tree = ARCWISE_DISPATCH(chu_liu_edmonds, T);
  Index cycles = 0;
  for (Index item = 0; item < batch.size; ++item) {
    cycles += batch.lengths[item] * (40 + batch.lengths[item]);
  }
  parallel_ranges(batch.size, static_cast<double>(cycles), [&](Index begin, Index end) {
    fill<Index>(heads + begin * batch.width, (end - begin) * batch.width, -1);
    for (Index item = begin; item < end; ++item) {
      const Arcs<T> arcs = batch[item];
      Index* tree = heads + item * batch.width;
      outcomes[item] = arcs.words ? best_tree(arcs, batch.kind.single_root, tree) : Outcome::ok;
      if (outcomes[item] == Outcome::ok) {
        Total score;
        for (Index word = 1; word <= arcs.words; ++word) score += arcs.into(word)[tree[word]];
        scores[item] = static_cast<T>(score.value());
      } else {
        fill<Index>(tree, batch.width, -1);
        scores[item] = kNaN<T>;
      }
    }
  });
}

ARCWISE_INSTANTIATE_FRONT(decode);

}  // namespace arcwise::tree
