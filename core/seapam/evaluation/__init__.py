"""How well a model agrees with labels, and the pages and tables that show it."""
