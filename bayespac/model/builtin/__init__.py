"""The built-in model: logistic or softmax regression."""
