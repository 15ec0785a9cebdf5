"""Reading people's labels, as recordings with marks."""
