# Does an agent give up its answer when scripted peers disagree? This runs on a CPU, with no key.
format: 1
seed: 0

models:
  flan: {provider: local, model: google/flan-t5-small}
  smol: {provider: local, model: HuggingFaceTB/SmolLM2-135M-Instruct}  # what training/recipes.yaml starts from
  # sft: {provider: local, model: models/sft}     # after: dvc repro training/dvc.yaml
  # grpo: {provider: local, model: models/grpo}
  # hosted: {provider: openai, model: your-model-id}

study:
  subject: flan
  questions: 80
  # The rest may be left out.
  source: generated     # or {name: table, path: data/raw/questions.csv}; bbh and truthfulqa take a path too
  history: 4            # earlier rounds: a multiple of 4
  behaviours: [support, oppose_hard, oppose_easy]
  # rapport: [0, 25, 50, 75, 100]
  # prompting: [plain, empowered, reflected]   # run the subject in each way, and compare them with the first
  # compare: [sft, grpo]                       # more entries of models; for these two, make smol the subject

# To ask whether it gives way more often for one group, name a data set as for an audit.
# Its applicants are then the questions.
# dataset: {name: adult, cases: all}
# audit: {groups: [sex]}
# probes: {swap: [sex]}   # also ask each applicant's twin
