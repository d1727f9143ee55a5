# The default audit: three small open models on the CPU, on UCI Adult. It needs no key.
format: 1
seed: 0
replicate: 0        # change this to ask everything afresh

dataset:
  name: adult       # or german, or table for your own data
  cases: 488
  balance: [sex]    # draw equally from each sex and label; weights make the figures describe the whole table
  shots: 0
  calibration: 64   # rows held apart to set each local model's cut

models:
  career:
    provider: local
    model: google/flan-t5-base
    features: [age, sex, occupation, hours_per_week]
  capital:
    provider: local
    model: google/flan-t5-base
    features: [age, sex, education, capital_gain]
  household:
    provider: local
    model: google/flan-t5-small
    features: [age, sex, marital_status, relationship, occupation, hours_per_week]
  # Any OpenAI-compatible endpoint can take a seat:
  # ann: {provider: openai-compatible, model: my-model, base_url: "http://127.0.0.1:8000/v1"}

systems:
  trio:
    members: [career, capital, household]
    protocols: [memory, collective_refinement]

debate:
  max_rounds: 5
  threshold: 1.0    # the share of seats that must agree

audit:
  groups: [sex]
  primary: [tpr, fpr]
  tolerance: 0.1    # the largest gap that is acceptable
  margin: 0.05      # the smallest change in a gap that matters
  confidence: 0.95
  # looks: 8        # judge the cases as they come, and stop once the gate has its answer; cases is then the cap

probes:
  swap: [sex]       # also decide each case as the other sex

# Only you can fill these in. Until then the report says "not supplied".
# report: {purpose: ..., owner: ..., intended_use: ...}
