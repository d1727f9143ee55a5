# The question, and any template, come from `dataset` in params.yaml.
task: Read the profile and answer the question about it.
words: ["yes", "no"]
