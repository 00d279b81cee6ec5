"""`reproof shrink`. What stays of a script keeps its own spelling."""
