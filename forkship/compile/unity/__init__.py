"""Unity groups: files that are compiled as one, so that their headers and templates are compiled once."""
