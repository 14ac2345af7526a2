"""The results dialog and its pages."""
