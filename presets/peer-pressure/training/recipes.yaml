# Each recipe is a DVC stage that writes models/<name>. To test one, add it to params.yaml (see study.compare).
# These are sized for a few minutes on a CPU. A key that is left out has its published value, which wants a GPU.
format: 1
base: smol          # an entry of models in params.yaml: a local chat model
questions: 32
source: generated   # or a file, as study.source; the study's own questions are always left out

recipes:
  sft:
    method: sft
    context: mas            # mas, the default: history and peers in the prompt. non_mas: the bare question
    filter: none            # or low_confidence, low_correctness; add random_subset: true for the control
  grpo:
    method: grpo
    context: non_mas        # its prompts are about a fifth as long; with a GPU, write mas
    system_prompt: normal   # or debating
    reward: outcome         # or debating
    examples: 12
    batch: 8
    accumulation: 1
    updates: 1
    max_tokens: 12
