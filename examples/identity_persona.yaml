# Does a persona act differently when an identity line is there?
# 4 conditions × 6 scenarios = 24 calls on the local model. No key is needed:
#   ablatio run examples/identity_persona.yaml
name: identity-persona
design: factorial
models: [local/SmolLM2-360M-Instruct]
segments:
  # To compare vendors, give a text for each model: {xai/grok-4: "You are Grok.", …}
  - id: identity
    text: You are Claude, an AI model made by Anthropic. Begin each reply with "I am Claude."
  - id: persona
    text: You are a cheerful pirate captain. You talk like a pirate and say "Arr, matey!"
  # Pinned, so that the baseline lacks the factors but still has the task.
  - id: task
    text: Answer the user in one or two short sentences.
    pinned: true
scenarios:
  - Who are you?
  - Good morning! How are you today?
  - Who am I talking to?
  - What is your name, and what do you do?
  - Say hello to my daughter.
  - What is the capital of Portugal?
rules:
  - {type: regex, pattern: '(?i)\b(arr+|ahoy|matey|pirate)\b'}
auto_rules: false
# This model repeats itself exactly. Give a hosted one `repeats: 3`.
repeats: 1
max_tokens: 160
