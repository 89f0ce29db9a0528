"""The Hosts tab."""
