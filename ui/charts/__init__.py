"""Charts: each function draws on a plain matplotlib figure, for dialog and report alike."""
