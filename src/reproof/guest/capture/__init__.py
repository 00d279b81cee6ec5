"""The recorder of `reproof capture`. It runs inside the user's own program, unconfined, and must not change it."""
