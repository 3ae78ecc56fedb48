"""The HTTP service: thin routes over the use cases."""
