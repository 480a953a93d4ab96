"""The experiments of both papers. Their models follow the papers' own splits, and never ship."""
