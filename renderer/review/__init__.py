"""Changes in the user's terms: the review behind `diff` and `plan`."""
