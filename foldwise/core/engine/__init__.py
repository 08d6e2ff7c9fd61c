"""All subsets at once: the data in a form that they share, and the routes that fit them in lockstep."""
