"""One file a sandbox, and the choice among them."""
