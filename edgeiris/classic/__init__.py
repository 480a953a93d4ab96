"""The JIRIS path: recognition with no trained weights."""
