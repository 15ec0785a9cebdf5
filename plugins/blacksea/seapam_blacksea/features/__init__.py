"""The features of the `default` recipe: physical traits of each window, whatever its level."""
