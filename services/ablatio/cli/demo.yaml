name: demo
segments:
  - id: history
    text: The shop began in a rented garage beside a canal, where the founders built their first frames by hand.
  - id: phone
    text: The shop's phone number is 555-0142.
  - id: returns
    text: A bike can be returned within 45 days.
  - id: office
    text: The office is in a former print works, and its canteen serves soup on rainy days.
  - id: price
    text: A full bike service costs 65 dollars.
  - id: length
    text: You answer questions for Larkspur Cycles, a bike shop. Answer in one short sentence.
scenarios:
  - {id: return, input: "How long do I have to return a bike?"}
  - {id: service, input: "How much is a full bike service?"}
  - {id: call, input: "What is the shop's phone number?"}
  - {id: chain, input: "Do bike chains need oil?"}
  - {id: helmet, input: "Should I wear a helmet?"}
models: [local/SmolLM2-360M-Instruct]
max_tokens: 400
cache: false
