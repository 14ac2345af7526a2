"""From a file of records to points that are fit for modelling: import, thin and split."""
