"""Users' files in, flat tables out."""
