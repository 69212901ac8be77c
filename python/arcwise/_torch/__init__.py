"""The compiled module's functions on tensors, as operators with derivatives."""

from arcwise._torch import biaffine, crf, transition, tree

crf_decode = crf.FAMILY.decode
crf_entropy = crf.FAMILY.entropy
crf_expected_counts = crf.expected_counts
crf_log_partition = crf.FAMILY.log_partition
crf_log_weight = crf.FAMILY.log_weight
crf_marginals = crf.FAMILY.marginals
crf_sample = crf.FAMILY.sample
crf_top_k = crf.FAMILY.top_k

tree_decode = tree.FAMILY.decode
tree_entropy = tree.FAMILY.entropy
tree_is_tree = tree.is_tree
tree_log_partition = tree.FAMILY.log_partition
tree_log_weight = tree.FAMILY.log_weight
tree_marginals = tree.FAMILY.marginals
tree_sample = tree.FAMILY.sample
tree_top_k = tree.FAMILY.top_k

biaffine_arc_scores = biaffine.arc_scores
biaffine_label_scores = biaffine.label_scores
biaffine_pair_scores = biaffine.pair_scores

transition_oracle = transition.oracle
transition_replay = transition.replay
States = transition.make_states
