"""The acceptance checklist, A1 to A13."""
