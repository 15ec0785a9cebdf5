"""How the starter model is trained and measured."""
