"""Running a user's check on a patch: finding the files at fault, repairing them, and planting bugs."""
