"""Numbers from the user's own host: the corpus and its scorer, the host benchmark, and the journal's statistics."""
