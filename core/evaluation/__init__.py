"""How good a map is, judged against presences and absences."""
