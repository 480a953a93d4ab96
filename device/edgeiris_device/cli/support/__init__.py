"""`edgeiris support`: what is gathered, and how it is kept free of names, keys and eyes."""
