"""The moments that are least like the background of their site."""
