"""An Ollama and a small model of the product's own, for `try` and the live tests."""
