"""Pure rules about what may be contacted, loaded and sent."""
