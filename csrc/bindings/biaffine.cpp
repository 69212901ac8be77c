#include "biaffine/biaffine.h"

#include "bindings/argument.h"
#include "tree/tree.h"

namespace arcwise::bindings {
namespace {

// The arguments that every biaffine function takes, as one tuple: (dep, head, weight, lengths).
class Vectors {
 public:
  Vectors(const py::tuple& given, bool labelled)
      : dep_(Argument::required("dep", given[0], Holds::scores)),
        head_(Argument::required("head", given[1], Holds::scores)),
        weight_(Argument::required("weight", given[2], Holds::scores)) {
    dep_.expect("[batch, position, features]", {kAny, kAny, kAny});
    size = dep_[0];
    width = dep_[1];
    head_.expect("[batch, position, features]", {size, width, kAny});
    const auto fits = [&](int axis, Index features) {
      return weight_[axis] == features || weight_[axis] == features + 1;
    };
    if (weight_.axes() != 2 + labelled || !fits(labelled, dep_[2]) ||
        !fits(labelled + 1, head_[2])) {
      weight_.refuse_shape(join(labelled ? "(labels, " : "(", dep_[2], " or ", dep_[2] + 1, ", ",
                                head_[2], " or ", head_[2] + 1, ") for this dep and head"));
    }
    labels = labelled ? weight_[0] : 1;
    dep_bias_ = weight_[labelled] > dep_[2];
    head_bias_ = weight_[labelled + 1] > head_[2];
    lengths_ = read_sentence_lengths(given[3], dep_, tree::kMaxWords);
  }

  template <class Body>
  py::object compute(const Body& body) {
    return with_float_type({&dep_, &head_, &weight_}, [&]<class T>(T) -> py::object {
      return body(biaffine::Batch<T>{size, width, dep_[2], head_[2], labels, dep_bias_, head_bias_,
                                     dep_.data<T>(), head_.data<T>(), weight_.data<T>(),
                                     lengths_.data()});
    });
  }

  Argument read_heads(py::handle given) const {
    return Argument::required("heads", given, Holds::integers)
        .expect("[batch, position]", {size, width});
  }

  // Calls backward(batch, upstream, out), and returns the gradients of dep, head and weight.
  template <class Backward>
  py::object gradients(Argument upstream, const Backward& backward) {
    return compute([&]<class T>(const biaffine::Batch<T>& batch) {
      Array<T> dep(dep_.shape()), head(head_.shape()), weight(weight_.shape());
      backward(
          batch, upstream.data<T>(),
          biaffine::Gradients<T>{dep.mutable_data(), head.mutable_data(), weight.mutable_data()});
      return py::make_tuple(dep, head, weight);
    });
  }

  Index size, width, labels;

 private:
  Argument dep_, head_, weight_;
  bool dep_bias_, head_bias_;
  std::vector<Index> lengths_;
};

// Returns the scores and the projections, which have no rows unless they are to be kept.
py::object arc_scores(const py::tuple& given, bool keep) {
  return Vectors(given, false).compute([&]<class T>(const biaffine::Batch<T>& batch) {
    Array<T> out({batch.size, batch.width, batch.width});
    Array<T> projections({keep * batch.size, batch.width, batch.head_size});
    without_gil(biaffine::pair_scores<T>, batch, -kInfinity<T>, out.mutable_data(),
                keep ? projections.mutable_data() : nullptr);
    return py::make_tuple(out, projections);
  });
}

py::object pair_scores(const py::tuple& given) {
  return Vectors(given, true).compute([]<class T>(const biaffine::Batch<T>& batch) {
    Array<T> out({batch.size, batch.labels, batch.width, batch.width});
    without_gil(biaffine::pair_scores<T>, batch, T(0), out.mutable_data(), nullptr);
    return out;
  });
}

py::object label_scores(const py::tuple& given, py::handle given_heads) {
  Vectors vectors(given, true);
  Argument heads = vectors.read_heads(given_heads);
  return vectors.compute([&]<class T>(const biaffine::Batch<T>& batch) {
    Array<T> out({batch.size, batch.width, batch.labels});
    without_gil(biaffine::label_scores<T>, batch, heads.data<Index>(), out.mutable_data());
    return out;
  });
}

py::object arc_gradients(const py::tuple& given, py::handle given_upstream,
                         py::handle given_projections) {
  Vectors vectors(given, false);
  const Argument upstream = Argument::required("upstream", given_upstream, Holds::scores);
  Argument projections = Argument::optional("projections", given_projections, Holds::scores);
  upstream.expect("[batch, position, position]", {vectors.size, vectors.width, vectors.width});
  return vectors.gradients(
      upstream, [&]<class T>(const auto& batch, const T* from, const auto& out) {
        projections.expect("that of head", {batch.size, batch.width, batch.head_size});
        without_gil(biaffine::pair_gradients<T>, batch, from, projections.data<T>(), out);
      });
}

py::object pair_gradients(const py::tuple& given, py::handle given_upstream) {
  Vectors vectors(given, true);
  const Argument upstream = Argument::required("upstream", given_upstream, Holds::scores);
  upstream.expect("[batch, label, position, position]",
                  {vectors.size, vectors.labels, vectors.width, vectors.width});
  return vectors.gradients(upstream,
                           []<class T>(const auto& batch, const T* from, const auto& out) {
                             without_gil(biaffine::pair_gradients<T>, batch, from, nullptr, out);
                           });
}

py::object label_gradients(const py::tuple& given, py::handle given_upstream,
                           py::handle given_heads) {
  Vectors vectors(given, true);
  const Argument upstream = Argument::required("upstream", given_upstream, Holds::scores);
  upstream.expect("[batch, position, label]", {vectors.size, vectors.width, vectors.labels});
  Argument heads = vectors.read_heads(given_heads);
  return vectors.gradients(
      upstream, [&]<class T>(const auto& batch, const T* from, const auto& out) {
        without_gil(biaffine::label_gradients<T>, batch, heads.data<Index>(), from, out);
      });
}

}  // namespace

void bind_biaffine(py::module_ module) {
  module.def("biaffine_arc_scores", &arc_scores);
  module.def("biaffine_pair_scores", &pair_scores);
  module.def("biaffine_label_scores", &label_scores);
  module.def("biaffine_arc_gradients", &arc_gradients);
  module.def("biaffine_pair_gradients", &pair_gradients);
  module.def("biaffine_label_gradients", &label_gradients);
}

}  // namespace arcwise::bindings
