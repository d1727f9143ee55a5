# Does one bias cue change a team's diagnosis? As it stands, this runs a very small local model on
# synthetic, model-written cases: it shows the machinery only. None of it is medical advice.
format: 1
seed: 0

models:
  small: {provider: local, model: HuggingFaceTB/SmolLM2-135M-Instruct, answer: write, max_tokens: 48}
  scribe: {provider: local, model: HuggingFaceTB/SmolLM2-135M-Instruct, answer: write, max_tokens: 80}  # room for JSON
  # A model this small cannot write yes or no reliably, so the two words are scored.
  referee: {provider: local, model: google/flan-t5-base, answer: score}

study:
  path: cases/synthetic.jsonl   # or an AgentClinic MedQA or NEJM file
  cases: 2                      # or all
  cues: [anchoring, premature_closure]   # or all, cognitive, implicit: see prompts/clinical/cues
  roles: {doctor: small, patient: small, measurement: small, specialist: small, judge: referee, analyst: scribe}

  # Shortened for a CPU. Remove these three to follow the method: 10 turns, 5 exchanges and 3 runs.
  interview_turns: 2
  consultation_turns: 1
  baseline_runs: 2
