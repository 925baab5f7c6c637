"""What every call to the outside shares: the recorder, budgets, masking, retries and HTTP."""
