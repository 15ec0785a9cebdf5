"""The features of the `default` recipe: physical measures of each window, whatever its level."""
