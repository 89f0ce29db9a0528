"""GPU hosts: their profiles, the SSH forward, GPU probes, fit, and the chain from here to the model."""
