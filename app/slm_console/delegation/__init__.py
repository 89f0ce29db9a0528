"""What `cover` and `fix` share: how they reach a model, are seen as jobs, and keep a receipt short."""
