"""Benchmarks of the whole service, on real servers and a loopback provider."""
