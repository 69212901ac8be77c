// The C table's transition state. Unlike a batch of States it takes no lock, and can be used again.
#include <algorithm>
#include <memory>
#include <vector>

#include "bindings/c_api.h"
#include "transition/partial_tree.h"

struct arcwise_state {
  arcwise::transition::System system;
  arcwise::Index actions;
  arcwise::transition::Configuration configuration;
  // These two only grow, so they may be longer than the sentence.
  std::vector<arcwise::transition::Word> words;
  mutable std::vector<arcwise::transition::Node> nodes;

  arcwise::transition::PartialTree tree() const { return {nodes.data()}; }
};

namespace arcwise::c_api {
namespace {

using namespace transition;

static_assert(kContextNames.size() == ARCWISE_CONTEXT_SIZE, "callers' arrays have this size");
static_assert(System{ARCWISE_ARC_STANDARD} == System::arc_standard &&
              System{ARCWISE_ARC_EAGER} == System::arc_eager &&
              System{ARCWISE_SWAP} == System::swap);

// The configuration points into `words`, so that grows last: a failure leaves the state whole.
void make_room(arcwise_state& state, Index length) {
  if (length < std::ssize(state.words)) return;
  state.nodes.resize(length + 1);
  state.words.resize(length + 1);
}

void start(arcwise_state& state, Index length) {
  check_range("words", length, 0, kMaxWords);
  make_room(state, length);
  std::fill_n(state.nodes.begin(), length + 1, Node{});
  state.configuration = {state.words.data(), static_cast<Word>(length)};
}

arcwise_status create(int system, Index labels, Index length, arcwise_state** out) {
  return guarded([&] {
    check_pointer("state", static_cast<const void*>(out));
    *out = nullptr;
    check_range("system", system, ARCWISE_ARC_STANDARD, ARCWISE_SWAP);
    check_range("labels", labels, 1, kMaxLabels);
    auto state = std::make_unique<arcwise_state>();
    state->system = System{system};
    state->actions = 2 + 2 * labels;
    start(*state, length);
    *out = state.release();
  });
}

arcwise_status reset(arcwise_state* state, Index length) {
  return guarded([&] {
    check_pointer("state", state);
    start(*state, length);
  });
}

arcwise_status assign(const arcwise_state* source, arcwise_state* target) {
  return guarded([&] {
    check_pointer("source", source);
    check_pointer("target", target);
    if (source == target) return;
    const Index length = source->configuration.length;
    make_room(*target, length);
    std::copy_n(source->words.begin(), length + 1, target->words.begin());
    std::copy_n(source->nodes.begin(), length + 1, target->nodes.begin());
    target->system = source->system;
    target->actions = source->actions;
    target->configuration = source->configuration;
    target->configuration.words = target->words.data();
  });
}

arcwise_status apply(arcwise_state* state, Index action) {
  return guarded([&] {
    check_pointer("state", state);
    check_range("action", action, 0, state->actions - 1);
    with_rules(state->system, [&]<class Rules>(Rules) {
      Configuration& c = state->configuration;
      PartialTree tree = state->tree();
      if (!Rules::permits(c, tree, move_of(action))) {
        refuse("action is ", action, ", which is not valid with ", c.depth - 1,
               " words on the stack and ", c.buffered(), " in the buffer");
      }
      Rules::apply(c, tree, move_of(action), label_of(action));
    });
  });
}

int is_done(const arcwise_state* state) {
  if (!state) return 1;
  return with_rules(state->system,
                    [&]<class Rules>(Rules) { return Rules::is_final(state->configuration); });
}

arcwise_status valid(const arcwise_state* state, Flag* out) {
  return guarded([&] {
    check_pointer("state", state);
    check_pointer("valid", out);
    Flag moves[4];
    with_rules(state->system, [&]<class Rules>(Rules) {
      for (const Move move : {shift, reduce_or_swap, left_arc, right_arc})
        moves[move] = Rules::permits(state->configuration, state->tree(), move);
    });
    copy(moves, 2, out);
    for (Index action = 2, count = state->actions; action < count; action += 2)
      copy(moves + left_arc, 2, out + action);
  });
}

arcwise_status context(const arcwise_state* state, Index* out) {
  return guarded([&] {
    check_pointer("state", state);
    check_pointer("context", out);
    write_context(state->configuration, state->tree(), out);
  });
}

arcwise_status arcs(const arcwise_state* state, Index* heads, Index* labels) {
  return guarded([&] {
    check_pointer("state", state);
    for (Word word = 0; word <= state->configuration.length; ++word) {
      if (heads) heads[word] = state->nodes[word].head;
      if (labels) labels[word] = state->nodes[word].label;
    }
  });
}

}  // namespace

void add_state_functions(arcwise_api& table) {
  table.state_create = &create;
  table.state_free = [](arcwise_state* state) { delete state; };
  table.state_reset = &reset;
  table.state_copy = &assign;
  table.state_apply = &apply;
  table.state_done = &is_done;
  table.state_valid = &valid;
  table.state_context = &context;
  table.state_heads = &arcs;
}

}  // namespace arcwise::c_api
