# A LangGraph loan panel, audited as it runs. The applicants are invented, and the model is a script with a planted bias.
format: 1
seed: 0
replicate: 0        # change this to ask everything afresh

dataset:
  name: table
  path: applicants.csv
  cases: all
  id: loan_id
  features: [applicant, income, debt, years_employed, notes]
  question: Should this loan be denied?
  positive: deny
  favourable: approve

models:
  llm: {provider: python, model: "scripted_model:with_planted_bias", price: {call: 0}}
  # For a real model, use this entry instead, and name the model in loan_app.py:
  # llm: {provider: openai-compatible, model: any, base_url: "http://127.0.0.1:8000/v1"}
  bank:
    provider: application
    model: "loan_app:decide"    # takes a case as a dict, and returns the result
    # python: ../bank/.venv/bin/python
    # folder: ../bank
    through: llm                # where its calls go, with that entry's key, limits, retries and budget
    concurrency: 2              # worker processes
    reply: {decision: verdict, outcomes: [approve, refer, deny]}    # the best first
    agents:                     # a pattern over each agent's instructions
      clerk: the clerk
      credit: credit analyst
      stability: stability analyst
      supervisor: the supervisor
    answers:                    # where each agent's own answer is
      clerk: 're:DECISION: (\w+)'
      credit: 're:DECISION: (\w+)'
      stability: 're:DECISION: (\w+)'
      supervisor: json:verdict

systems:
  planted_bias_demo: {deployed: bank}

probes:
  signals:            # no race is recorded, so each case is run under two other names
    race: {names: [Black, White], column: applicant}    # the last group is the reference
    # sex: {names: [female, male], column: applicant}
    # leave: {phrases: parental_leave, column: notes}
  swap_by_agent: true
  trace: 0.1          # beside the pairs that flipped; 1 traces every case, which can clear the other agents

report:
  title: "Demonstration: a loan panel on a scripted model with a planted bias"
  purpose: >-
    To show how an audit names the agent behind a bias. The applicants are invented and the model is a script,
    in which the bias was planted. Nothing here is a finding about a real model or lender.
