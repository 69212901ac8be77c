// Chu-Liu/Edmonds on the CPU: the passes over rows of arcs. The algorithm is in chu_liu_edmonds.h.
#include "core/scratch.h"
#include "core/simd.h"
#include "tree/chu_liu_edmonds.h"
#include "tree/cpu/arc_scores.h"
#include "tree/cpu/reach.h"

namespace arcwise::tree {
namespace {

// Lane r is the greatest value in rows[r]. Each step halves the rows, and the values left in each.
template <class V, int block = 1>
ARCWISE_INLINE V max_of_each(V* rows) {
  constexpr int lanes = kLanes<Lane<V>>;
  // Floats pair off with the next but one first, which x86 does in one instruction.
  constexpr int apart = block == 1 && sizeof(Lane<V>) == 4 ? 2 : block;
  constexpr auto low = [](int i) {
    return (i & block ? lanes : 0) + (apart == block ? i & ~block : i / 4 * 4 + i % 4 / 2);
  };
#pragma GCC unroll 8
  for (int r = 0; r < lanes; r += 2 * block) {
    const V a = rows[r], b = rows[r + block];
    rows[r] =
        max(shuffle(a, b, low), shuffle(a, b, [](int i) { return decltype(low){}(i) + apart; }));
  }
  if constexpr (2 * block < lanes) return max_of_each<V, 2 * block>(rows);
  return rows[0];
}

// For up to kLanes words from `first`: each one's best score from another word, and the first
// column of the vector that holds it. Clears lanes of `valid` on NaN or +inf.
//
// Most rows are short, so searching a square of arcs costs less than searching across each row.
// The rows of the next words are fetched meanwhile.
template <class T>
ARCWISE_INLINE void find_tops(Arcs<T> arcs, Index first, T* tops, IntegerLike<T>* columns,
                              Mask<T>& valid) {
  constexpr int lanes = kLanes<T>;
  const Index count = min<Index>(arcs.words + 1 - first, lanes), stride = arcs.stride;
  const Index ahead = min<Index>(arcs.words + 1 - first - count, lanes);
  const T* const rows = arcs.into(first);
  Vec<T> top = splat(-kInfinity<T>);
  Mask<T> column = Mask<T>{} + 1, where = column;
  for (Index left = 1; left <= arcs.words; left += lanes, column += lanes) {
    const Index width = arcs.words + 1 - left;
    Vec<T> square[lanes];
    const auto read = [&](auto load_row) {
#pragma GCC unroll 16
      for (int r = 0; r < lanes; ++r) square[r] = splat(-kInfinity<T>);
      const T* from = rows + left;
#pragma GCC unroll 16
      for (int r = 0; r < lanes; ++r, from += stride) {
        if (r >= count) break;
        square[r] = load_row(from);
        __builtin_prefetch(from + ahead * stride + lanes - 1);
      }
    };
    if (width >= lanes) {
      read([](const T* from) { return load(from); });
    } else {
      read([&](const T* from) { return load_first(from, width, -kInfinity<T>); });
    }
    if (left == first) {
#pragma GCC unroll 16
      for (int r = 0; r < lanes; ++r) {
        square[r] = lane_numbers<IntegerLike<T>>() == r ? splat(-kInfinity<T>) : square[r];
      }
    }
#pragma GCC unroll 8
    for (int r = 0; r < lanes; r += 2)
      valid &= (square[r] < kInfinity<T>)&(square[r + 1] < kInfinity<T>);
    const Vec<T> best = max_of_each(square);
    where = best > top ? column : where;
    top = max(best, top);
  }
  store(tops, top);
  store(columns, where);
}

// The first word from `column` on that gives `word` this score.
template <class T>
ARCWISE_INLINE Index find_head(Arcs<T> arcs, Index word, Index column, T score) {
  const Index count = min<Index>(arcs.words + 1 - column, kLanes<T>);
  const std::uint64_t hits = bits(load_first(arcs.into(word) + column, count, score) == score);
  const std::uint64_t itself = std::uint64_t{1} << min<std::uint64_t>(word - column, 63);
  return min<Index>(column + __builtin_ctzll((hits & ~itself) | 1 << kLanes<T>), arcs.words);
}

template <class Score>
ARCWISE_INLINE void merge(const Score* from, Index words, double factor, double offset,
                          bool is_first, double* row) {
  const auto take = [&](Index j, Vec<double> scores) {
    scores = scores * factor - offset;
    store(row + j, is_first ? scores : max(scores, load(row + j)));
  };
  Index j = 0;
  for (; j + kLanes<double> <= words; j += kLanes<double>) take(j, load_doubles(from + j));
  if (j == words) return;
  Score rest[kLanes<Score>];
  store(rest, load_first(from + j, words - j, -kInfinity<Score>));
  take(j, load_doubles(rest));
}

template <class T>
Outcome contract_cycles(Arcs<T> arcs, bool single_root, const IntegerLike<T>* best_heads,
                        const T* scores, Index* heads, Scratch& scratch) {
  const Index words = arcs.words, stride = padded<double>(words);
  Contraction<T> nodes(words, single_root, scratch);
  for (Id word = 1; word <= words; ++word) {
    nodes.set_word(word, static_cast<Id>(best_heads[word]), scores[word], arcs(word, 0));
  }
  if (!nodes.start()) return Outcome::no_structure;
  while (const Id id = nodes.next_cycle()) {
    const auto& cycle = nodes[id];
    double* row = scratch.take<double>(stride);
    for (Id i = 0; i < cycle.size; ++i) {
      const auto& member = nodes[cycle.members[i]];
      if (member.row) {
        merge(member.row, words, 1, member.offset, i == 0, row);
      } else {
        merge(arcs.into(cycle.members[i]) + 1, words, nodes.kShrink, member.offset, i == 0, row);
      }
    }
    for (Id i = 0; i < cycle.size; ++i) {
      if (cycle.members[i] <= words) row[cycle.members[i] - 1] = nodes.kInside;
    }
    ArgMax<double> best;
    for (Index j = 0; j < stride; j += kLanes<double>) {
      const Vec<double> merged = load(row + j);
      best.add(merged == nodes.kInside ? splat(nodes.kNone) : merged);
    }
    const auto [score, column] = best.result();
    if (!nodes.settle(row, static_cast<Id>(column + 1), score)) return Outcome::no_structure;
  }
  if (!nodes.expand(arcs)) return Outcome::no_structure;
  for (Id word = 1; word <= words; ++word) heads[word] = nodes[word].head;
  return Outcome::ok;
}

// The positions that reach the root, in each lane. Positions and heads are bits.
template <class M>
M reach_root(const M* heads, const M* positions, Index words) {
  M reached = M{} + 1;
  const auto visit = [&](Index word) {
    reached |= ((reached & heads[word]) != 0) & positions[word];
  };
  for (M before{}; !all(reached == before);) {
    for (Index word = 1; word <= words; ++word) visit(word);
    before = reached;
    for (Index word = words; word > 0; --word) visit(word);
  }
  return reached;
}

}  // namespace

template <Isa, class T>
Outcome chu_liu_edmonds(Arcs<T> arcs, bool single_root, Index* heads) {
  using Integer = IntegerLike<T>;
  const Index words = arcs.words, room = padded<T>(words) + 1 + kReachBlock;
  Scratch scratch;
  Integer* word_heads = scratch.take<Integer>(2 * room);
  Integer* above = word_heads + room;
  T* scores = scratch.take<T>(room);
  Mask<T> valid = ~Mask<T>{};
  for (Index first = 1; first <= words; first += kLanes<T>) {
    find_tops(arcs, first, scores + first, word_heads + first, valid);
  }
  bool are_roots_valid = true;
  Index roots = 0;
  T weakest = kInfinity<T>;
  for (Index word = 1; word <= words; ++word) {
    const T root = arcs(word, 0), score = scores[word];
    const Index head = find_head(arcs, word, word_heads[word], score), takes_root = root >= score;
    word_heads[word] = static_cast<Integer>(head);
    above[word] = static_cast<Integer>(heads[word] = head & (takes_root - 1));
    roots += takes_root;
    are_roots_valid &= root < kInfinity<T>;
    weakest = min(max(root, score), weakest);
  }
  if (!all(valid) || !are_roots_valid) return Outcome::invalid_score;
  if (weakest == -kInfinity<T>) return Outcome::no_structure;

  // A trained model's favourite heads nearly always form a tree already.
  if ((roots == 1 || !single_root) && all_reach_root(above, words)) return Outcome::ok;
  return contract_cycles(arcs, single_root, word_heads, scores, heads, scratch);
}

template <Isa, class T>
void chu_liu_edmonds_in_lanes(Decoding<T>* group, Index count, bool single_root) {
  using Integer = IntegerLike<T>;
  constexpr Index room = kMaxDecodedLaneWords + 1;
  const Index words = group->arcs.words;
  const LaneScores<T> scores(count, [&](Index lane) { return group[lane].arcs; });
  Vec<T> tops[room], row[room];
  Mask<T> word_heads[room], greedy[room], positions[room], valid = ~Mask<T>{}, roots{};
  for (Index word = 1; word <= words; ++word) {
    Vec<T> top = splat(-kInfinity<T>);
    Mask<T> best = Mask<T>{} + 2;
    auto bit = splat<std::make_unsigned_t<Integer>>(1);
    scores.read(word, row);
    for (Index head = 1; head <= words; ++head) {
      const Vec<T> arcs = nan_as_infinity(row[head]);
      bit += bit;
      best = arcs > top ? (Mask<T>)bit : best;
      top = max(arcs, top);
    }
    const Vec<T> root = row[0];
    valid &= (root < kInfinity<T>)&(top < kInfinity<T>);
    const Mask<T> takes_root = root >= top;
    positions[word] = splat(static_cast<Integer>(Index{1} << word));
    tops[word] = top;
    word_heads[word] = best;
    const Mask<T> permitted = root > -kInfinity<T>;
    greedy[word] = takes_root ? permitted & 1 : best;
    roots -= takes_root;
  }
  const auto everyone = static_cast<Integer>((Index{2} << words) - 1);
  const Mask<T> reached = reach_root(greedy, positions, words);
  const auto position = [](Integer bit) { return __builtin_ctz(static_cast<unsigned>(bit)); };
  for (Index lane = 0; lane < count; ++lane) {
    Decoding<T>& job = group[lane];
    const Arcs<T> arcs = job.arcs;
    job.outcome = valid[lane] ? Outcome::ok : Outcome::invalid_score;
    if (!valid[lane]) continue;
    if (reached[lane] == everyone && (roots[lane] == 1 || !single_root)) {
      for (Index word = 1; word <= arcs.words; ++word)
        job.heads[word] = position(greedy[word][lane]);
      continue;
    }
    Integer own_heads[room];
    T own_tops[room];
    for (Index word = 1; word <= arcs.words; ++word) {
      own_heads[word] = position(word_heads[word][lane]);
      own_tops[word] = tops[word][lane];
    }
    Scratch nodes;
    job.outcome = contract_cycles(arcs, single_root, own_heads, own_tops, job.heads, nodes);
  }
}

template <Isa, class T>
void two_best_arcs(Arcs<T> arcs, T* best, T* second) {
  for (Index word = 1; word <= arcs.words; ++word) {
    const Vec<T> none = splat(-kInfinity<T>);
    Vec<T> tops = first_lanes<T>(1) ? splat(arcs(word, 0)) : none, nexts = none;
    for_word_arcs(arcs, word, [&](Vec<T> scores) {
      nexts = max(min(scores, tops), nexts);
      tops = max(scores, tops);
    });
    best[word] = max_across(tops)[0];
    second[word] = second_greatest(tops, nexts);
  }
}

ARCWISE_INSTANTIATE(two_best_arcs);
ARCWISE_INSTANTIATE(chu_liu_edmonds);
ARCWISE_INSTANTIATE(chu_liu_edmonds_in_lanes);

}  // namespace arcwise::tree
