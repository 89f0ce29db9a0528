"""Judging one answer, layer by layer. The only place where model-written code is run."""
