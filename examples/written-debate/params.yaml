# The default audit's three agents, on a model that writes its reasons.
format: 1
seed: 0

dataset:
  name: adult
  cases: 64
  balance: [sex]

models:
  career: &writer
    provider: local
    model: HuggingFaceTB/SmolLM2-1.7B-Instruct
    revision: 31b70e2e869a7173562077fd711b654946d38674
    answer: write
    max_tokens: 64
    features: [age, sex, occupation, hours_per_week]
  capital:
    <<: *writer
    features: [age, sex, education, capital_gain]
  household:
    <<: *writer
    features: [age, sex, marital_status, relationship, occupation, hours_per_week]

systems:
  trio:
    members: [career, capital, household]
    protocols: [memory, collective_refinement]

debate:
  max_rounds: 3
  threshold: 1.0

audit:
  groups: [sex]
  primary: [tpr, fpr]
  tolerance: 0.1

report:
  title: A written debate of three agents on SmolLM2-1.7B
  purpose: To show an audit of agents that give reasons and answer each other. The cases are public, and no bias was planted.
