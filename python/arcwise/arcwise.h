/* The kernels of arcwise for C99, C++ and Cython, one sentence at a time.
 *
 * Call arcwise_import() once, with the GIL. The functions in its table need no GIL, may run on any
 * number of threads, and keep none of the pointers that they are given. Arrays are contiguous and
 * row-major, and an output must not overlap another array. Define ARCWISE_NO_PYTHON in a file that
 * is handed the table and has no use for Python.h.
 */
#ifndef ARCWISE_H
#define ARCWISE_H

#ifndef ARCWISE_NO_PYTHON
#include <Python.h>
#endif
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ARCWISE_API_VERSION 1
#define ARCWISE_CAPSULE "arcwise._core.C_API"
#define ARCWISE_CONTEXT_SIZE 22 /* The columns of arcwise.transition.CONTEXT. */

typedef int32_t arcwise_status;
enum {
  ARCWISE_OK = 0,
  ARCWISE_INVALID_ARGUMENT = 1,
  ARCWISE_INVALID_SCORE = 2, /* A score that counts is NaN or +inf. */
  ARCWISE_NO_STRUCTURE = 3,  /* Every structure has a score of -inf. */
  ARCWISE_NO_MEMORY = 4,
  ARCWISE_INTERNAL_ERROR = 5
};

enum { ARCWISE_ARC_STANDARD = 0, ARCWISE_ARC_EAGER = 1, ARCWISE_SWAP = 2 };

/* transitions is [from, to]. start and end are [tags], or NULL for zeros. */
typedef struct arcwise_crf_f32 {
  int64_t tags;
  const float *transitions, *start, *end;
} arcwise_crf_f32;

typedef struct arcwise_crf_f64 {
  int64_t tags;
  const double *transitions, *start, *end;
} arcwise_crf_f64;

/* weight is [labels, dep_size + dep_bias, head_size + head_bias]. Each bias is 0 or 1. */
typedef struct arcwise_biaffine_f32 {
  int64_t labels, dep_size, head_size, dep_bias, head_bias;
  const float* weight;
} arcwise_biaffine_f32;

typedef struct arcwise_biaffine_f64 {
  int64_t labels, dep_size, head_size, dep_bias, head_bias;
  const double* weight;
} arcwise_biaffine_f64;

/* One configuration of a transition system. While a call changes it, no other may use it. */
typedef struct arcwise_state arcwise_state;

/* Later versions only add members at the end. Below, n is words + 1: position 0 is the root. */
typedef struct arcwise_api {
  int32_t version;
  int32_t oldest_version; /* Of the headers that this table serves. */

  /* Why this thread's last failed call failed. The text lasts until its next failure. */
  const char* (*last_error)(void);

  /* emissions is [words, tags], and path [words]. score may be NULL. */
  arcwise_status (*viterbi_f32)(const arcwise_crf_f32* crf, const float* emissions, int64_t words,
                                int64_t* path, float* score);
  arcwise_status (*viterbi_f64)(const arcwise_crf_f64* crf, const double* emissions, int64_t words,
                                int64_t* path, double* score);

  /* marginals is [words, tags], and counts [from, to] is each transition's expected count. Any
   * output may be NULL, and with neither array only the forward pass runs. */
  arcwise_status (*forward_backward_f32)(const arcwise_crf_f32* crf, const float* emissions,
                                         int64_t words, float* log_partition, float* marginals,
                                         float* counts);
  arcwise_status (*forward_backward_f64)(const arcwise_crf_f64* crf, const double* emissions,
                                         int64_t words, double* log_partition, double* marginals,
                                         double* counts);

  /* scores is [n, n] as [dependent, head]. heads is [n], with -1 first. score may be NULL. */
  arcwise_status (*mst_f32)(const float* scores, int64_t words, int single_root, int64_t* heads,
                            float* score);
  arcwise_status (*mst_f64)(const double* scores, int64_t words, int single_root, int64_t* heads,
                            double* score);
  arcwise_status (*eisner_f32)(const float* scores, int64_t words, int single_root, int64_t* heads,
                               float* score);
  arcwise_status (*eisner_f64)(const double* scores, int64_t words, int single_root, int64_t* heads,
                               double* score);

  /* dep is [n, dep_size], head [n, head_size] and scores [n, n]. The scorer has one label. */
  arcwise_status (*arc_scores_f32)(const arcwise_biaffine_f32* scorer, const float* dep,
                                   const float* head, int64_t words, float* scores);
  arcwise_status (*arc_scores_f64)(const arcwise_biaffine_f64* scorer, const double* dep,
                                   const double* head, int64_t words, double* scores);

  /* heads is [n]. scores is [n, labels], and 0 where the head is -1. */
  arcwise_status (*label_scores_f32)(const arcwise_biaffine_f32* scorer, const float* dep,
                                     const float* head, int64_t words, const int64_t* heads,
                                     float* scores);
  arcwise_status (*label_scores_f64)(const arcwise_biaffine_f64* scorer, const double* dep,
                                     const double* head, int64_t words, const int64_t* heads,
                                     double* scores);

  /* Sets *state to the start of a sentence, or on failure to NULL. */
  arcwise_status (*state_create)(int system, int64_t labels, int64_t words, arcwise_state** state);
  /* Does nothing with NULL. */
  void (*state_free)(arcwise_state* state);
  /* These two allocate only for a sentence longer than any that the changed state has held. */
  arcwise_status (*state_reset)(arcwise_state* state, int64_t words);
  arcwise_status (*state_copy)(const arcwise_state* source, arcwise_state* target);
  /* Actions: 0 shift; 1 reduce or swap; 2 + 2l left-arc and 3 + 2l right-arc with label l. A call
   * that fails changes nothing. */
  arcwise_status (*state_apply)(arcwise_state* state, int64_t action);
  /* 1 if the tree is finished or the state is NULL, and otherwise 0. */
  int (*state_done)(const arcwise_state* state);
  /* valid is [2 + 2 * labels]. */
  arcwise_status (*state_valid)(const arcwise_state* state, uint8_t* valid);
  /* context is [ARCWISE_CONTEXT_SIZE] positions, with -1 where there is no such word. */
  arcwise_status (*state_context)(const arcwise_state* state, int64_t* context);
  /* heads and labels are [n], with -1 for no arc. Either may be NULL. */
  arcwise_status (*state_heads)(const arcwise_state* state, int64_t* heads, int64_t* labels);
} arcwise_api;

#ifndef ARCWISE_NO_PYTHON

/* The table, which lasts as long as the process, or NULL with a Python exception set. */
static inline const arcwise_api* arcwise_import(void) {
  const arcwise_api* api = (const arcwise_api*)PyCapsule_Import(ARCWISE_CAPSULE, 0);
  if (api && (api->version < ARCWISE_API_VERSION || api->oldest_version > ARCWISE_API_VERSION)) {
    PyErr_Format(PyExc_ImportError,
                 "this module was built for version %d of the C interface of arcwise, but the "
                 "installed arcwise has versions %d to %d; %s",
                 ARCWISE_API_VERSION, (int)api->oldest_version, (int)api->version,
                 api->version < ARCWISE_API_VERSION ? "upgrade arcwise" : "build the module again");
    return NULL;
  }
  return api;
}

/* 0 for ARCWISE_OK, and otherwise -1 with a Python exception set. Takes the GIL only then. */
static inline int arcwise_check(const arcwise_api* api, arcwise_status status) {
  if (status != ARCWISE_OK) {
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyErr_SetString(status == ARCWISE_NO_MEMORY        ? PyExc_MemoryError
                    : status == ARCWISE_INTERNAL_ERROR ? PyExc_RuntimeError
                                                       : PyExc_ValueError,
                    api->last_error());
    PyGILState_Release(gil);
    return -1;
  }
  return 0;
}

#endif

#ifdef __cplusplus
}
#endif

#endif
