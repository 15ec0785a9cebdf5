"""Starting a plugin, and putting a trained model into it."""
