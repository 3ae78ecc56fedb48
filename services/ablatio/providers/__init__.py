"""Calls models, whoever serves them, and says what that costs.

A provider is an entry in the configuration. `provider` turns it into an *adapter*, which knows a
wire format, and a *host*, which knows a server. The rest of Ablatio uses `live` and `batches` to
send requests, `embeddings` to build Voyage's, and `prices`, `prompt_cache` and `endpoints` to plan
them. Nothing here retries or stores: every failure leaves as a `types.ProviderError`.
"""
