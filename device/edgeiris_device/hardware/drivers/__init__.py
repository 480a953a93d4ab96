"""What speaks to each relay and line.

`edgeiris lock` loads these, so they import little: not even `typing` or `pathlib`. Their settings are a section of the
config, or anything with the same attributes.
"""
