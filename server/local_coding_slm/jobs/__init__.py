"""Jobs of small units: choose units, ask, gate, try again, assemble."""
