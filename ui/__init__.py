"""Charts, reports, layer styles and dialogs."""
