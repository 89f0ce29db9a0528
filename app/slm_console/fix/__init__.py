"""`fix`: work until a checker is clean. `fixing.py` has the whole way."""
