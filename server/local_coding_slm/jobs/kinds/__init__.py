"""What a job can be about, a file for each kind."""
