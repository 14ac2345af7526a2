"""Ranking variables by the evidence for models that hold them, judged together."""
