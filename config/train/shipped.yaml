# A model like the shipped one, from random weights. To train the shipped one further, add
# --init shipped, and give another --seed for each leg.
steps: 15000
batch: 6
learning_rate: 0.004
convolution_rate: 1
fixed_norms: false
frozen: []
precision: bfloat16 # On a processor without AVX-512 BF16, float32 is faster.
scoring_from: 0.5
rehearsal: 0
seed: 1
