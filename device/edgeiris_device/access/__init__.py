"""Who may enter, and when."""
