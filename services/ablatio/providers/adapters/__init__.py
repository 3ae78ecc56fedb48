"""One adapter for each wire format: it writes a request's body and reads the response's."""
