# The C interface for Cython. arcwise.h says what each name means.

from libc.stdint cimport int32_t, int64_t, uint8_t


cdef extern from "arcwise.h" nogil:
    enum:
        ARCWISE_API_VERSION
        ARCWISE_CONTEXT_SIZE

    ctypedef int32_t arcwise_status

    enum:
        ARCWISE_OK
        ARCWISE_INVALID_ARGUMENT
        ARCWISE_INVALID_SCORE
        ARCWISE_NO_STRUCTURE
        ARCWISE_NO_MEMORY
        ARCWISE_INTERNAL_ERROR

    enum:
        ARCWISE_ARC_STANDARD
        ARCWISE_ARC_EAGER
        ARCWISE_SWAP

    ctypedef struct arcwise_crf_f32:
        int64_t tags
        const float* transitions
        const float* start
        const float* end

    ctypedef struct arcwise_crf_f64:
        int64_t tags
        const double* transitions
        const double* start
        const double* end

    ctypedef struct arcwise_biaffine_f32:
        int64_t labels, dep_size, head_size, dep_bias, head_bias
        const float* weight

    ctypedef struct arcwise_biaffine_f64:
        int64_t labels, dep_size, head_size, dep_bias, head_bias
        const double* weight

    ctypedef struct arcwise_state:
        pass

    ctypedef struct arcwise_api:
        int32_t version
        int32_t oldest_version
        const char* (*last_error)() noexcept nogil
        arcwise_status (*viterbi_f32)(
            const arcwise_crf_f32* crf, const float* emissions, int64_t words, int64_t* path,
            float* score) noexcept nogil
        arcwise_status (*viterbi_f64)(
            const arcwise_crf_f64* crf, const double* emissions, int64_t words, int64_t* path,
            double* score) noexcept nogil
        arcwise_status (*forward_backward_f32)(
            const arcwise_crf_f32* crf, const float* emissions, int64_t words, float* log_partition,
            float* marginals, float* counts) noexcept nogil
        arcwise_status (*forward_backward_f64)(
            const arcwise_crf_f64* crf, const double* emissions, int64_t words,
            double* log_partition, double* marginals, double* counts) noexcept nogil
        arcwise_status (*mst_f32)(
            const float* scores, int64_t words, int single_root, int64_t* heads,
            float* score) noexcept nogil
        arcwise_status (*mst_f64)(
            const double* scores, int64_t words, int single_root, int64_t* heads,
            double* score) noexcept nogil
        arcwise_status (*eisner_f32)(
            const float* scores, int64_t words, int single_root, int64_t* heads,
            float* score) noexcept nogil
        arcwise_status (*eisner_f64)(
            const double* scores, int64_t words, int single_root, int64_t* heads,
            double* score) noexcept nogil
        arcwise_status (*arc_scores_f32)(
            const arcwise_biaffine_f32* scorer, const float* dep, const float* head, int64_t words,
            float* scores) noexcept nogil
        arcwise_status (*arc_scores_f64)(
            const arcwise_biaffine_f64* scorer, const double* dep, const double* head,
            int64_t words, double* scores) noexcept nogil
        arcwise_status (*label_scores_f32)(
            const arcwise_biaffine_f32* scorer, const float* dep, const float* head, int64_t words,
            const int64_t* heads, float* scores) noexcept nogil
        arcwise_status (*label_scores_f64)(
            const arcwise_biaffine_f64* scorer, const double* dep, const double* head,
            int64_t words, const int64_t* heads, double* scores) noexcept nogil
        arcwise_status (*state_create)(
            int system, int64_t labels, int64_t words, arcwise_state** state) noexcept nogil
        void (*state_free)(arcwise_state* state) noexcept nogil
        arcwise_status (*state_reset)(arcwise_state* state, int64_t words) noexcept nogil
        arcwise_status (*state_copy)(
            const arcwise_state* source, arcwise_state* target) noexcept nogil
        arcwise_status (*state_apply)(arcwise_state* state, int64_t action) noexcept nogil
        int (*state_done)(const arcwise_state* state) noexcept nogil
        arcwise_status (*state_valid)(const arcwise_state* state, uint8_t* valid) noexcept nogil
        arcwise_status (*state_context)(const arcwise_state* state, int64_t* context) noexcept nogil
        arcwise_status (*state_heads)(
            const arcwise_state* state, int64_t* heads, int64_t* labels) noexcept nogil

    int arcwise_check(const arcwise_api* api, arcwise_status status) except -1


cdef extern from "arcwise.h":
    const arcwise_api* arcwise_import() except NULL
