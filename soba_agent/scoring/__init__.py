"""A reply becomes an outcome. Fixed rules read it, and no model judges another."""
