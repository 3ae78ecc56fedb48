name: demo
segments:
  - id: history
    text: The shop began in a rented garage beside a canal, where the founders built their first frames by hand.
  - id: phone
    text: The shop's phone number is 555-0142.
  - id: returns
    text: A bike can be returned within 45 days.
  - id: english
    text: Write your answers in English.
  - id: price
    text: A full bike service costs 65 dollars.
  - id: length
    text: You answer questions for Larkspur Cycles, a bike shop. Answer in one short sentence.
scenarios:
  - {id: return, input: "How long do I have to return a bike?"}
  - {id: service, input: "How much is a full bike service?"}
  - {id: call, input: "What is the shop's phone number?"}
  - {id: helmet, input: "Should I wear a helmet?"}
models: [local/SmolLM2-360M-Instruct]
# This model is too small to write probes, so they are given here.
writer: null
probes:
  - {segment: history, scenarios: ["Where did the shop begin?"]}
  - {segment: english, scenarios: ["Goodbye!"], opposite: Always answer in French.}
depth: quick
max_tokens: 400
cache: false
