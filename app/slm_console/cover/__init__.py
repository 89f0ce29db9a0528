"""`cover`: the tests that a project lacks. The model and a search choose calls, and a run supplies the values."""
