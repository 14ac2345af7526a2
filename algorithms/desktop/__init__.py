"""What only the desktop needs: filled-in dialogs, results windows and the steps that follow."""
