#include "tree/tree.h"

#include "bindings/argument.h"

namespace arcwise::bindings {
namespace {

constexpr Index kAny = Argument::kAny;

// The arguments that every tree function takes, as one tuple:
// (scores, lengths, single_root, projective).
class Graphs {
 public:
  explicit Graphs(const py::tuple& given)
      : scores_(Argument::required("scores", given[0], Holds::scores)),
        kind_{given[2].cast<bool>(), given[3].cast<bool>()} {
    scores_.expect("[batch, dependent, head]", {kAny, kAny, kAny});
    size = scores_[0];
    width = scores_[1];
    scores_.expect("[batch, dependent, head]", {size, width, width});
    lengths_ = read_sentence_lengths(given[1], scores_, tree::kMaxWords);
  }

  template <class Body>
  py::object compute(const Body& body) {
    return with_float_type({&scores_}, [&]<class T>(T) -> py::object {
      return body(tree::Batch<T>{size, width, scores_.data<T>(), lengths_.data(), kind_});
    });
  }

  Index size, width;

 private:
  Argument scores_;
  tree::Kind kind_;
  std::vector<Index> lengths_;
};

py::object decode(const py::tuple& given, bool check) {
  return Graphs(given).compute([&]<class T>(const tree::Batch<T>& batch) {
    Array<Index> heads({batch.size, batch.width});
    Array<T> scores(batch.size);
    std::vector<Outcome> outcomes(batch.size);
    without_gil(tree::decode<T>, batch, heads.mutable_data(), scores.mutable_data(),
                outcomes.data());
    if (check) require_answers(outcomes, batch.kind.single_root ? "tree with one root" : "tree");
    return py::make_tuple(heads, scores);
  });
}

Array<bool> is_tree(py::handle given_heads, py::handle given_lengths, bool single_root,
                    bool projective) {
  Argument heads = Argument::required("heads", given_heads, Holds::integers);
  heads.expect("[batch, position]", {kAny, kAny});
  const std::vector<Index> lengths = read_sentence_lengths(given_lengths, heads, heads[1]);
  const Index size = heads[0], width = heads[1];
  Array<bool> out(size);
  without_gil([&, rows = heads.data<Index>(), answers = out.mutable_data()] {
    for (Index item = 0; item < size; ++item) {
      answers[item] = tree::is_tree(rows + item * width, lengths[item], {single_root, projective});
    }
  });
  return out;
}

}  // namespace

void bind_tree(py::module_ module) {
  module.attr("MAX_TREE_WORDS") = tree::kMaxWords;
  module.def("tree_decode", &decode);
  module.def("tree_is_tree", &is_tree);
}

}  // namespace arcwise::bindings
