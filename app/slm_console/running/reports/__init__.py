"""What a test runner says of each test, whatever flags or pipes the command has."""
