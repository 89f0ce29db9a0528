"""Reading files out of an answer, in the shapes that models really write."""
