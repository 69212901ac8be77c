# cython: language_level=3, boundscheck=False, wraparound=False
"""Tags and parses a corpus a sentence at a time, with the GIL released throughout.

A corpus is flat, with no padding: `lengths` gives each sentence's words. In the arrays for trees,
each sentence has one more row in front, for the root.
"""

import numpy as np

from libc.stdint cimport int64_t, uint8_t

from arcwise cimport (
    ARCWISE_ARC_STANDARD,
    ARCWISE_CONTEXT_SIZE,
    arcwise_api,
    arcwise_biaffine_f32,
    arcwise_check,
    arcwise_crf_f32,
    arcwise_import,
    arcwise_state,
)

cdef const arcwise_api* api = arcwise_import()


cdef int require(bint holds, str complaint) except -1:
    """The C functions cannot see how large an array is, so that is for their caller to check."""
    if not holds:
        raise ValueError(complaint)
    return 0


cdef int64_t[::1] bounds_of(lengths, int64_t root, int power, Py_ssize_t rows):
    """Where each sentence's rows begin, and where the last one's end."""
    lengths = np.asarray(lengths, np.int64)
    require(((0 <= lengths) & (lengths <= rows)).all(), "a length is out of range")
    bounds = np.concatenate([np.zeros(1, np.int64), np.cumsum((lengths + root) ** power)])
    require(bounds[len(lengths)] == rows, "the lengths do not add up to the rows")
    return bounds


cdef arcwise_crf_f32 crf_of(const float[:, ::1] transitions, Py_ssize_t tags):
    require(transitions.shape[0] == transitions.shape[1] == tags, "transitions is not [tags, tags]")
    return arcwise_crf_f32(tags, &transitions[0, 0], NULL, NULL)


cdef arcwise_biaffine_f32 scorer_of(const float[:, :, ::1] weight, Py_ssize_t size):
    cdef Py_ssize_t dep_bias = weight.shape[1] - size, head_bias = weight.shape[2] - size
    return arcwise_biaffine_f32(weight.shape[0], size, size, dep_bias, head_bias, &weight[0, 0, 0])


def tag(const float[:, ::1] emissions, lengths, const float[:, ::1] transitions):
    """The best tag of each word."""
    cdef arcwise_crf_f32 crf = crf_of(transitions, emissions.shape[1])
    cdef int64_t[::1] at = bounds_of(lengths, 0, 1, emissions.shape[0])
    cdef int64_t[::1] tags = np.empty(emissions.shape[0], np.int64)
    cdef Py_ssize_t i
    with nogil:
        for i in range(at.shape[0] - 1):
            arcwise_check(api, api.viterbi_f32(
                &crf, &emissions[at[i], 0], at[i + 1] - at[i], &tags[at[i]], NULL))
    return np.asarray(tags)


def marginals(const float[:, ::1] emissions, lengths, const float[:, ::1] transitions):
    """The probability of each tag at each word."""
    cdef arcwise_crf_f32 crf = crf_of(transitions, emissions.shape[1])
    cdef int64_t[::1] at = bounds_of(lengths, 0, 1, emissions.shape[0])
    cdef float[:, ::1] chances = np.empty((emissions.shape[0], crf.tags), np.float32)
    cdef Py_ssize_t i
    with nogil:
        for i in range(at.shape[0] - 1):
            arcwise_check(api, api.forward_backward_f32(
                &crf, &emissions[at[i], 0], at[i + 1] - at[i], NULL, &chances[at[i], 0], NULL))
    return np.asarray(chances)


def best_trees(const float[::1] scores, lengths):
    """The head of each word. `scores` is each sentence's square of arc scores in turn."""
    cdef int64_t[::1] square = bounds_of(lengths, 1, 2, scores.shape[0])
    cdef int64_t[::1] heads = np.empty(np.sum(lengths, dtype=np.int64) + len(lengths), np.int64)
    cdef int64_t[::1] at = bounds_of(lengths, 1, 1, heads.shape[0])
    cdef Py_ssize_t i
    with nogil:
        for i in range(at.shape[0] - 1):
            arcwise_check(api, api.mst_f32(
                &scores[square[i]], at[i + 1] - at[i] - 1, True, &heads[at[i]], NULL))
    return np.asarray(heads)


def parse(const float[:, ::1] dep, const float[:, ::1] head, lengths, arc_weight, label_weight):
    """A biaffine parser: each word's head, and the score of each label on that arc."""
    cdef Py_ssize_t i, rows = dep.shape[0], size = dep.shape[1]
    require(head.shape[0] == rows and head.shape[1] == size, "dep and head differ in shape")
    # A scorer points into its weights, so these views must outlive the loop.
    cdef const float[:, :, ::1] of_arcs = arc_weight[None], of_labels = label_weight
    cdef arcwise_biaffine_f32 arcs = scorer_of(of_arcs, size), labels = scorer_of(of_labels, size)
    cdef int64_t[::1] at = bounds_of(lengths, 1, 1, rows), heads = np.empty(rows, np.int64)
    cdef float[::1] scores = np.empty((np.max(lengths, initial=0) + 1) ** 2, np.float32)
    cdef float[:, ::1] label_scores = np.empty((rows, labels.labels), np.float32)
    cdef int64_t first, words
    with nogil:
        for i in range(at.shape[0] - 1):
            first, words = at[i], at[i + 1] - at[i] - 1
            arcwise_check(api, api.arc_scores_f32(
                &arcs, &dep[first, 0], &head[first, 0], words, &scores[0]))
            arcwise_check(api, api.mst_f32(&scores[0], words, True, &heads[first], NULL))
            arcwise_check(api, api.label_scores_f32(
                &labels, &dep[first, 0], &head[first, 0], words, &heads[first],
                &label_scores[first, 0]))
    return np.asarray(heads), np.asarray(label_scores)


def parse_greedily(const float[:, ::1] word_scores, lengths):
    """An arc-standard parser in which the word on top of the stack scores the actions.

    `word_scores` is [rows, 2 + 2 * labels]. Returns each word's head and label.
    """
    cdef Py_ssize_t i, action, best, rows = word_scores.shape[0], actions = word_scores.shape[1]
    require(actions % 2 == 0, "the number of actions is odd")
    cdef int64_t[::1] at = bounds_of(lengths, 1, 1, rows)
    cdef int64_t[::1] heads = np.empty(rows, np.int64), labels = np.empty(rows, np.int64)
    cdef uint8_t[::1] valid = np.empty(actions, np.uint8)
    cdef int64_t context[ARCWISE_CONTEXT_SIZE]
    cdef const float* scores
    cdef arcwise_state* state = NULL
    arcwise_check(api, api.state_create(ARCWISE_ARC_STANDARD, actions // 2 - 1, 0, &state))
    try:
        with nogil:
            for i in range(at.shape[0] - 1):
                arcwise_check(api, api.state_reset(state, at[i + 1] - at[i] - 1))
                while not api.state_done(state):
                    arcwise_check(api, api.state_context(state, context))
                    arcwise_check(api, api.state_valid(state, &valid[0]))
                    scores, best = &word_scores[at[i] + context[0], 0], -1
                    for action in range(actions):
                        if valid[action] and (best < 0 or scores[action] > scores[best]):
                            best = action
                    arcwise_check(api, api.state_apply(state, best))
                arcwise_check(api, api.state_heads(state, &heads[at[i]], &labels[at[i]]))
    finally:
        api.state_free(state)
    return np.asarray(heads), np.asarray(labels)
