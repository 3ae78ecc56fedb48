# yaml-language-server: $schema=../../docs/spec.schema.json
# A support prompt on a hosted model. `ablatio plan` needs no key; `ablatio run` needs ANTHROPIC_API_KEY.
name: larkspur-support
prompt_file: prompt.md
scenarios_file: scenarios.csv
models: [anthropic/claude-haiku-4-5]

# The word limit and the bans on asterisks and emoji are read from the prompt. These add the facts.
rules:
  - {type: required_term, term: "30 days", scenarios: [return]}
  - {type: required_term, term: "39", scenarios: [delivery]}
  - {type: required_term, term: safety@larkspur.example, scenarios: [battery]}
  - {type: required_term, term: larkspur.example/orders, scenarios: [order]}

confirm: true
budget_usd: 2
