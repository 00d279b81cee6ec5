"""Where packages come from, and which releases they have."""
