"""A Gaussian over weights, and fitting one to a log density from its gradients alone."""
