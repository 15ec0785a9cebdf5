"""Reading the tables that users type or save."""
