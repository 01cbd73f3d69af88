"""The methods that find hands in an image, one in each file."""
