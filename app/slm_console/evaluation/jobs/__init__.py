"""The measure of whole jobs on real code: take something out of it, have a batch put it back, and count."""
