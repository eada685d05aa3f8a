"""Sample sheets: a row for each protein sample, with its values or the files that hold them."""
