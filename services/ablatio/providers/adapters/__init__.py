"""One module for each wire format. It writes a request's body and reads the response's.

Each meets the protocol `adapter.Adapter`, and leaves addresses, keys and SDKs to a host.
"""
