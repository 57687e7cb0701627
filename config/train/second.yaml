# The shipped model's second leg, from the weights of the first.
steps: 3800
batch: 6
learning_rate: 0.004
scoring_from: 0.4
seed: 2
