"""The plugin contract: what a plugin declares, and the values that it is handed."""
