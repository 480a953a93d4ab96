"""The doors, as the desk sees and runs them."""
