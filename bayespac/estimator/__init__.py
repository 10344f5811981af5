"""What a user holds: the classifier, the steps of its fit, its file and its reports."""
