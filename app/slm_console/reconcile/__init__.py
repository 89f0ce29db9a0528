"""Making new annotations agree with each other, and with the code around them, by what mypy says of them."""
