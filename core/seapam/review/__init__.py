"""A person's check of the detections: queues, verdicts, precision and the page."""
