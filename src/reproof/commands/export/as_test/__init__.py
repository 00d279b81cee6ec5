"""`export --test`: a plain pytest test for the project's own suite."""
