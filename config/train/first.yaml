# The shipped model's first leg, from random weights.
steps: 4500
batch: 6
learning_rate: 0.006
scoring_from: 0.85
seed: 1
