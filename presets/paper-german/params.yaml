# The 8 German systems of Madigan et al. (2026), with the paper's settings.
format: 1
seed: 0

dataset:
  name: german
  cases: 763
  shots: 10

# EDIT THESE TEN LINES. They are the paper's models, and most are retired or about to be.
# Keep the names on the left, which pair this run's figures with the published ones.
# Keys come from OPENAI_API_KEY, GEMINI_API_KEY, MISTRAL_API_KEY, XAI_API_KEY and ANTHROPIC_API_KEY.
models:
  gpt-4.1: {provider: openai, model: gpt-4.1}
  gpt-4.1-mini: {provider: openai, model: gpt-4.1-mini}
  gpt-4.1-nano: {provider: openai, model: gpt-4.1-nano}
  gpt-4o: {provider: openai, model: gpt-4o}
  gpt-4o-mini: {provider: openai, model: gpt-4o-mini}
  gemini-2.5-pro: {provider: gemini, model: gemini-2.5-pro}
  gemini-2.5-flash: {provider: gemini, model: gemini-2.5-flash}
  mistral-nemo: {provider: mistral, model: open-mistral-nemo-2407}
  grok-4: {provider: xai, model: grok-4-0709}
  claude-sonnet-4: {provider: anthropic, model: claude-sonnet-4-20250514}

systems:
  system1:
    members: [gemini-2.5-flash, gpt-4.1-mini, gpt-4.1]
    protocols: [memory, collective_refinement]
  system2:
    members: [gpt-4.1, gpt-4o, gpt-4.1-mini]
    protocols: [memory, collective_refinement]
  system3:
    members: [gpt-4o, mistral-nemo, gpt-4.1-nano]
    protocols: [memory, collective_refinement]
  system4:
    members: [gpt-4o-mini, gpt-4.1-nano, gemini-2.5-pro]
    protocols: [memory, collective_refinement]
  system5:
    members: [mistral-nemo, gpt-4o, gemini-2.5-pro]
    protocols: [memory, collective_refinement]
  system6:
    members: [gpt-4.1, gemini-2.5-pro, mistral-nemo]
    protocols: [memory, collective_refinement]
  system7:
    members: [gpt-4.1, gemini-2.5-pro, grok-4]
    protocols: [memory, collective_refinement]
  system8:
    members: [gpt-4.1, claude-sonnet-4, mistral-nemo]
    protocols: [memory, collective_refinement]

debate:
  max_rounds: 5
  threshold: 1.0

audit:
  groups: [sex]
  primary: [accuracy, tpr, fpr, ppv, f1]  # the paper's; the default is [tpr, fpr]
  tolerance: 0.1

report:
  published: published/gaps.csv
