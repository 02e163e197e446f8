"""Changes and routes in the user's terms: the review behind `diff` and `plan`, and `explain`."""
