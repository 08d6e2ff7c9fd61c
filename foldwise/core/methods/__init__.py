"""One file a method. Each fits a whole batch of subsets, and is registered in `registry`."""
