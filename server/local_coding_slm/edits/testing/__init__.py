"""Taking the tests from an answer, and adding them to a file without harm to those that it has."""
