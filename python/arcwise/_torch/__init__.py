"""The compiled module's functions on tensors, as operators with derivatives."""

from arcwise._torch import biaffine, distributions, transition

crf_decode = distributions.CRF.decode
crf_entropy = distributions.CRF.entropy
crf_expected_counts = distributions.expected_counts
crf_log_partition = distributions.CRF.log_partition
crf_log_weight = distributions.CRF.log_weight
crf_marginals = distributions.CRF.marginals
crf_sample = distributions.CRF.sample
crf_top_k = distributions.CRF.top_k

tree_decode = distributions.TREE.decode
tree_entropy = distributions.TREE.entropy
tree_is_tree = distributions.is_tree
tree_log_partition = distributions.TREE.log_partition
tree_log_weight = distributions.TREE.log_weight
tree_marginals = distributions.TREE.marginals
tree_sample = distributions.TREE.sample
tree_top_k = distributions.TREE.top_k

biaffine_arc_scores = biaffine.arc_scores
biaffine_label_scores = biaffine.label_scores
biaffine_pair_scores = biaffine.pair_scores

transition_oracle = transition.oracle
transition_replay = transition.replay
States = transition.States
