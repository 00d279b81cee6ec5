"""The kinds of signature. `signature.py` lists them, and `kind.py` says what each may do."""
