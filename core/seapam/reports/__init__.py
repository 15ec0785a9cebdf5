"""What is made from a results folder for people to read."""
