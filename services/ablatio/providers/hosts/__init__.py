"""One module for each way to reach a server: its address, its key and its SDK's client.

Each has a subclass of `host.Host`, which carries bodies without reading them. `vendors` lists how
the companies that share a wire format differ.
"""
